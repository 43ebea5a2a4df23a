# Train on the past, and test on the next horizon times, from each of k origins.
forward:
  _target_: simstudy.protocols.Forward
  # horizon: null is the number of times over k + 1
  # window: the most times to train on; null lets the training set grow
  # gap: times next to the test rows that are not trained on
  # aggregate: auto pools per-row losses and averages the rest
  # test: with versus: corrected_dm, diebold_mariano, or a function
  # splits: another label, whose splits and fits this one shares
