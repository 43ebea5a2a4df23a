# FP / (FP + TN).
false_positive_rate:
  _target_: simstudy.metrics.FalsePositiveRate
  threshold: null  # null judges the model's own class
  "on": probability  # what the threshold applies to: probability or score
