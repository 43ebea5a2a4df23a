# Test each row on the model fitted to the rows further than gap from it.
buffered_loo:
  _target_: simstudy.protocols.BufferedLeaveOneOut
  # gap: a distance if the rows have places; otherwise a number of times
  # aggregate: auto pools per-row losses and averages the rest
