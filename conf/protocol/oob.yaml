# Score each row by those members of the returned ensemble that were not trained on it.
oob:
  _target_: simstudy.protocols.OutOfBag

#: name: the out-of-bag estimate
#: text: Each row is scored by those members of the returned ensemble that were not trained on it
#:   [@breiman2001].
