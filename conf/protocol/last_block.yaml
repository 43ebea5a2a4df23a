# Test on the latest share of the times.
last_block:
  _target_: simstudy.protocols.LastBlock
  # refit: false returns the tested model
  # gap: times next to the test rows that are not trained on
  # aggregate: auto pools per-row losses and averages the rest
  # test: with versus: corrected_dm, diebold_mariano, or a function
  # splits: another label, whose splits and fits this one shares
