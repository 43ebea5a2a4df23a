# FP / (FP + TN).
false_positive_rate:
  _target_: simstudy.metrics.FalsePositiveRate
  # threshold: null judges the model's own class
  # on: what the threshold applies to
  # pooled: true takes one value from the rows of all splits

#: name: the false-positive rate
#: text: It is the share of negatives that are predicted positive.
#: pooled: One value is taken from the rows of all splits.
