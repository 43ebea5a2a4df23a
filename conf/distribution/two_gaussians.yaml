# P(y = 1) = prior, and x given y is N(+-m, I), with means separation apart.
_target_: simstudy.distributions.TwoGaussians
# informative: how many features matter; null is all
# correlation: between neighbouring features
# fixed_counts: true gives each class its expected count in every sample

#: name: two Gaussian classes
#: text: Each row has the class $y = 1$ with probability $\pi$, and otherwise $y = 0$. Its $p$
#:   features are $N(m, \Sigma)$ in class 1 and $N(-m, \Sigma)$ in class 0, with
#:   $\Sigma_{ij} = \rho^{|i-j|}$. The first $q$ entries of $m$ are $\Delta / (2 \sqrt{q})$ and any
#:   others are 0.
#: separation: $\Delta$
#: prior: $\pi$
