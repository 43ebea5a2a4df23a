# Keep the features at these positions, counted from 0.
columns:
  _target_: simstudy.learners.Columns
  # inside: makes no difference: nothing is learnt
