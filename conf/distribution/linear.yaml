# x ~ N(offset, I) and y = b.x + e, with |b| = signal and sd(e) = noise.
_target_: simstudy.distributions.Linear
# informative: how many features matter; null is all
# correlation: between neighbouring features
# noise_df: Student's t with these degrees of freedom; null is normal

#: name: a linear model
#: text: Each row has features $x \sim N((\mu, \ldots, \mu), \Sigma)$ in $p$ dimensions, with
#:   $\Sigma_{ij} = \rho^{|i-j|}$, and the target $y = b^\top x + e$. The first $q$ entries of $b$
#:   are $s / \sqrt{q}$ and any others are 0. The noise $e$ is independent of $x$, with mean 0 and
#:   standard deviation $\sigma$.
#: signal: $s$
#: offset: $\mu$
