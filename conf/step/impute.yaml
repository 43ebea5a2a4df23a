# Replace a missing value by its feature's mean.
impute:
  _target_: simstudy.learners.Impute
  # inside: false learns it once from all rows
