# .632, with more weight on the left-out rows the more the learner overfits.
bootstrap632plus:
  _target_: simstudy.protocols.Bootstrap632Plus
