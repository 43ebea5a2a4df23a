# Repeat random rows of the smaller classes, until the classes are equal in size.
oversample:
  _target_: simstudy.learners.Oversample
  # ratio: the size of the smallest class over that of the largest, afterwards
  # inside: false resamples before splitting, which is the well-known leak
