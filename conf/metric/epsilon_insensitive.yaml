# Absolute error beyond a tolerance of epsilon.
epsilon_insensitive:
  _target_: simstudy.metrics.EpsilonInsensitive
