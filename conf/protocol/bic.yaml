# Schwarz's criterion. It chooses, as an inner, and estimates no loss.
bic:
  _target_: simstudy.protocols.BIC
