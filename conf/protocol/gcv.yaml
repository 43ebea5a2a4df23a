# Generalised cross-validation: the training error over (1 - df / n)^2.
gcv:
  _target_: simstudy.protocols.GCV

#: name: generalised cross-validation
#: text: The training error is divided by $(1 - d / n)^2$, where $d$ is the fit's degrees of freedom
#:   [@golub1979].
