# Root mean squared error.
rmse:
  _target_: simstudy.metrics.RMSE
