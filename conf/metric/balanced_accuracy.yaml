# Mean recall of the classes present; undefined on rows of one class.
balanced_accuracy:
  _target_: simstudy.metrics.BalancedAccuracy
  # threshold: null judges the model's own class
  # on: what the threshold applies to
  # pooled: true takes one value from the rows of all splits
