# The concordance of events before the horizon, weighted so as not to depend on censoring.
uno_c:
  _target_: simstudy.metrics.UnoC
