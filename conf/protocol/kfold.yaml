# k-fold cross-validation, repeats times over.
kfold:
  _target_: simstudy.protocols.KFold
  k: 10
  repeats: 1
  aggregate: auto  # pooled or folds; auto pools per-row losses and averages the rest
  interval: naive  # or wilson, folds, corrected_t, cautious, null
  confidence: 0.95
  stratified: false
  grouped: false
