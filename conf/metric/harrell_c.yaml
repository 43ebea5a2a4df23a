# Of the pairs in which one row's event comes first, the share where it has the higher score.
harrell_c:
  _target_: simstudy.metrics.HarrellC
