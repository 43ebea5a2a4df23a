# Linear discriminant analysis, with the maximum-likelihood covariance, as scikit-learn's.
_target_: simstudy.learners.LDA

#: name: linear discriminant analysis
#: text: The classes are taken to be Gaussian with one covariance matrix [@fisher1936; @hastie2009].
#:   Priors, means and covariance are estimated by maximum likelihood.
