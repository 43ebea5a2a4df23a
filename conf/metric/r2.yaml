# Share of the target's variance that is explained.
r2:
  _target_: simstudy.metrics.R2
  # pooled: true takes one value from the rows of all splits

#: name: the coefficient of determination
#: text: It is one minus the mean squared error over the variance of the tested targets.
#: pooled: One value is taken from the rows of all splits.
