# Rows from a laboratory, for a model used in the field; a field_share comes from there.
_target_: simstudy.distributions.Shift
field:
  use: linear
  offset: 1.0
laboratory:
  use: linear
  noise: 0.5
field_share: 0.0
