# Squared error.
squared:
  _target_: simstudy.metrics.Squared
