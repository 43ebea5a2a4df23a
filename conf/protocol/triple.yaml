# Choose on a validation set, refit with it, test on a test set, and refit on all rows.
triple:
  _target_: simstudy.protocols.Triple
  # refit: false returns the tested model
  # test: with versus: mcnemar, paired_t, delong, or a function
  # splits: another label, whose splits and fits this one shares
