# Share of the target's variance that is explained.
r2:
  _target_: simstudy.metrics.R2
