# k folds of consecutive times.
blocked_kfold:
  _target_: simstudy.protocols.BlockedKFold
  # gap: times next to the test rows that are not trained on
  # aggregate: auto pools per-row losses and averages the rest
  # test: with versus: corrected_dm, diebold_mariano, or a function
  # splits: another label, whose splits and fits this one shares
