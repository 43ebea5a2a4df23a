# x ~ N(0, I) and logit P(y = 1 | x) = a + b.x, with |b| = signal and P(y = 1) = prior.
_target_: simstudy.distributions.LogisticLabels
# informative: how many features matter; null is all
# correlation: between neighbouring features
# fixed_counts: true gives each class its expected count in every sample

#: name: a logistic model
#: text: Each row has features $x \sim N(0, \Sigma)$ in $p$ dimensions, with
#:   $\Sigma_{ij} = \rho^{|i-j|}$, and the class $y = 1$ with probability
#:   $1 / (1 + \exp(-a - b^\top x))$. The first $q$ entries of $b$ are $s / \sqrt{q}$ and any others
#:   are 0; $a$ solves $P(y = 1) = \pi$.
#: signal: $s$
#: prior: $\pi$
