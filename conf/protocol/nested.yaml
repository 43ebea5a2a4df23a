# Choose inside each outer fold, on the other folds or on inner_k new ones.
nested:
  _target_: simstudy.protocols.Nested
  # aggregate: auto pools per-row losses and averages the rest
  # inner_k: null tunes on the other outer folds
  # inner: the protocol or criterion that chooses, such as loo, forward, gcv, oob or bic
  # test: with versus: corrected_t, guarded_t, paired_t, or a function
  # splits: another label, whose splits and fits this one shares
