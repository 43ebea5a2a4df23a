# Training error: test the model on the rows that it was fitted to.
resubstitution:
  _target_: simstudy.protocols.Resubstitution
