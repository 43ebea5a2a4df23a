# TP / (TP + FN).
recall:
  _target_: simstudy.metrics.Recall
  # threshold: null judges the model's own class
  # on: what the threshold applies to
  # pooled: true takes one value from the rows of all splits
