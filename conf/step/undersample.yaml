# Drop random rows of the larger classes, until the classes are equal in size.
undersample:
  _target_: simstudy.learners.Undersample
  # ratio: the size of the smallest class over that of the largest, afterwards
  # inside: false resamples before splitting, which is the well-known leak
