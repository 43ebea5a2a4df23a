# Mean cost, where matrix[true class][predicted class] is the cost of a decision.
cost:
  _target_: simstudy.metrics.Cost
  # threshold: null judges the model's own class
  # on: what the threshold applies to
