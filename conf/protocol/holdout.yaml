# Test on a random share of the rows. Return the model refitted on all, or the tested one.
holdout:
  _target_: simstudy.protocols.Holdout
  # refit: false returns the tested model
  # test: with versus: mcnemar, paired_t, delong, or a function
  # splits: another label, whose splits and fits this one shares
