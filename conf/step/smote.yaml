# Add rows between near neighbours of the smaller classes, until the classes are equal in size.
smote:
  _target_: simstudy.learners.Smote
  # ratio: the size of the smallest class over that of the largest, afterwards
  # k: the neighbours of a row that a new one may lie towards
  # inside: false resamples before splitting, which is the well-known leak
