# Kaplan-Meier's risk of an event by the horizon, over the mean predicted risk.
observed_expected:
  _target_: simstudy.metrics.ObservedExpected
