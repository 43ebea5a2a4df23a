# The mean of repeated holdouts, with one of Nadeau and Bengio's intervals.
random_splits:
  _target_: simstudy.protocols.RandomSplits
  # halvings: for conservative_z
  # aggregate: auto pools per-row losses and averages the rest
  # test: with versus: corrected_t, guarded_t, paired_t, or a function
  # splits: another label, whose splits and fits this one shares
