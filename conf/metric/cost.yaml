# Mean cost, where matrix[true class][predicted class] is the cost of a decision.
cost:
  _target_: simstudy.metrics.Cost
  # threshold: null judges the model's own class
  # on: what the threshold applies to

#: name: the mean cost
#: text: A row of class $i$ that is predicted as $j$ costs $C_{ij}$.
#: matrix: $C$
