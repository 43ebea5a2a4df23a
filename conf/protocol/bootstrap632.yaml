# 0.368 of the training error and 0.632 of the leave-one-out bootstrap.
bootstrap632:
  _target_: simstudy.protocols.Bootstrap632
