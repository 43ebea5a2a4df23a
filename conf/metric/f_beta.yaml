# The F measure with alpha = 1 / (1 + beta^2).
f_beta:
  _target_: simstudy.metrics.FBeta
  # threshold: null judges the model's own class
  # on: what the threshold applies to
  # pooled: true takes one value from the rows of all splits
