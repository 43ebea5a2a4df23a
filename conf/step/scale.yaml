# Give each feature mean 0 and standard deviation 1.
scale:
  _target_: simstudy.learners.Scale
  # inside: false learns it once from all rows
