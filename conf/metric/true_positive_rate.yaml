# TP / (TP + FN): recall, under its name in ROC analysis.
true_positive_rate:
  _target_: simstudy.metrics.TruePositiveRate
  # threshold: null judges the model's own class
  # on: what the threshold applies to
  # pooled: true takes one value from the rows of all splits
