# Root mean squared error.
rmse:
  _target_: simstudy.metrics.RMSE
  # pooled: true takes one value from the rows of all splits
