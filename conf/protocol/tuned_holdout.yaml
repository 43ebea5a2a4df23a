# Choose by k-fold cross-validation, retrain on all its folds, and test on held-out rows.
tuned_holdout:
  _target_: simstudy.protocols.TunedHoldout
  test_fraction: 0.2
  refit: false  # true returns the model refitted on all rows
  confidence: 0.95
  k: 5
  stratified: false
  grouped: false
