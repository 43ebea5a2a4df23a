# Choose by k-fold cross-validation, retrain on all its folds, and test on held-out rows.
tuned_holdout:
  _target_: simstudy.protocols.TunedHoldout
  # refit: true returns the model refitted on all rows
  # inner: the protocol or criterion that chooses, such as loo, forward, gcv, oob or bic
  # test: with versus: mcnemar, paired_t, delong, or a function
  # splits: another label, whose splits and fits this one shares
