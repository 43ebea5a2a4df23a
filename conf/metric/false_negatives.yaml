# Share of rows that are false negatives.
false_negatives:
  _target_: simstudy.metrics.FalseNegatives
  # threshold: null judges the model's own class
  # on: what the threshold applies to
