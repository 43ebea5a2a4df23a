# Keep the features at these positions, counted from 0.
columns:
  _target_: simstudy.learners.Columns
  # inside: makes no difference: nothing is learnt

#: name: a choice of features
#: text: Only some features are kept.
#: keep: Their positions, counted from 0, are %.
#: inside:
