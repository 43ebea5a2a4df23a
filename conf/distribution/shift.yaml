# Rows from a laboratory, for a model used in the field; a field_share comes from there.
_target_: simstudy.distributions.Shift
