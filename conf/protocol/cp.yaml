# Mallows's Cp: the training error plus 2 df s2 / n.
cp:
  _target_: simstudy.protocols.Cp
