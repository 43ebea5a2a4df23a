# k-fold cross-validation, averaged over several shuffles.
repeated_kfold:
  _target_: simstudy.protocols.KFold
  repeats: 10
  # aggregate: auto pools per-row losses and averages the rest
  # test: with versus: corrected_t, guarded_t, paired_t, or a function
  # splits: another label, whose splits and fits this one shares
