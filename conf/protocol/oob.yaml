# Score each row by those members of the returned ensemble that were not trained on it.
oob:
  _target_: simstudy.protocols.OutOfBag
