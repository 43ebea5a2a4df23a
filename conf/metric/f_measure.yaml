# TP / (alpha (TP + FP) + (1 - alpha)(TP + FN)); undefined on rows of one class.
f_measure:
  _target_: simstudy.metrics.FMeasure
  # threshold: null judges the model's own class
  # on: what the threshold applies to
  # pooled: true takes one value from the rows of all splits
