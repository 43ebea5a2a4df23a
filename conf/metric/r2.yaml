# Share of the target's variance that is explained.
r2:
  _target_: simstudy.metrics.R2
  # pooled: true takes one value from the rows of all splits
