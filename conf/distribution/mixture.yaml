# Equally likely classes, each clusters Gaussians, in turn around a circle.
_target_: simstudy.distributions.Mixture
# correlation: between neighbouring features
# fixed_counts: true gives each class its expected count in every sample

#: name: a Gaussian mixture
#: text: Each row comes from one of $J = K L$ equally likely clusters, $L$ for each of $K$ classes.
#:   Cluster $c = 0, \ldots, J - 1$ has the class $c$ modulo $K$, and its $p$ features are
#:   $N(m_c, \Sigma)$ with $\Sigma_{ij} = \rho^{|i-j|}$. The mean is
#:   $m_c = r (\cos \theta_c, \sin \theta_c, 0, \ldots, 0)$, with $\theta_c = 2 \pi (c + 1/2) / J$
#:   and $r = \Delta / (2 \sin(\pi / J))$.
#: classes: $K$
#: clusters: $L$
#: separation: $\Delta$
#: informative:
