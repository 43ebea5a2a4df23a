# k-fold cross-validation that never divides a group.
grouped_kfold:
  _target_: simstudy.protocols.KFold
  k: 5
  # aggregate: auto pools per-row losses and averages the rest
  grouped: true
  # test: with versus: corrected_t, guarded_t, paired_t, or a function
  # splits: another label, whose splits and fits this one shares
