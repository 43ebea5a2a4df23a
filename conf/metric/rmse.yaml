# Root mean squared error.
rmse:
  _target_: simstudy.metrics.RMSE
  # pooled: true takes one value from the rows of all splits

#: name: the root mean squared error
#: text: It is the square root of the mean of $(\hat{y} - y)^2$.
#: pooled: One value is taken from the rows of all splits.
