# TP / (TP + FP).
precision:
  _target_: simstudy.metrics.Precision
  # threshold: null judges the model's own class
  # on: what the threshold applies to
  # pooled: true takes one value from the rows of all splits
