# FP / (FP + TN).
false_positive_rate:
  _target_: simstudy.metrics.FalsePositiveRate
  # threshold: null judges the model's own class
  # on: what the threshold applies to
  # pooled: true takes one value from the rows of all splits
