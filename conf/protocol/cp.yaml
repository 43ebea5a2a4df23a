# Mallows's Cp: the training error plus 2 df s2 / n.
cp:
  _target_: simstudy.protocols.Cp

#: name: Mallows's Cp
#: text: The training error is raised by $2 d s^2 / n$, where $d$ is the fit's degrees of freedom,
#:   and $s^2$ the residual variance of the candidate that has the most [@mallows1973].
