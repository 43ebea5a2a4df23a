# Test each row on the model fitted to all the others.
loo:
  _target_: simstudy.protocols.LeaveOneOut
  # aggregate: auto pools per-row losses and averages the rest
  # test: with versus: corrected_t, guarded_t, paired_t, or a function
  # splits: another label, whose splits and fits this one shares
