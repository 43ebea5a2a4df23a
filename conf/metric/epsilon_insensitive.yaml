# Absolute error beyond a tolerance of epsilon.
epsilon_insensitive:
  _target_: simstudy.metrics.EpsilonInsensitive

#: name: the epsilon-insensitive loss
#: text: It is the mean of $\max(0, |\hat{y} - y| - \epsilon)$.
#: epsilon: $\epsilon$
