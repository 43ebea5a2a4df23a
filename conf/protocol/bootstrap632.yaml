# 0.368 of the training error and 0.632 of the leave-one-out bootstrap.
bootstrap632:
  _target_: simstudy.protocols.Bootstrap632

#: name: the .632 bootstrap
#: text: The estimate is $0.368 E_0 + 0.632 E_1$, where $E_0$ is the training score and $E_1$ the
#:   leave-one-out bootstrap's, from $B$ resamples [@efron1983].
