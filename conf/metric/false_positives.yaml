# Share of rows that are false positives.
false_positives:
  _target_: simstudy.metrics.FalsePositives
  # threshold: null judges the model's own class
  # on: what the threshold applies to
