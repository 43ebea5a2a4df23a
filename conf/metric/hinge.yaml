# max(0, 1 - y f(x)), with y = -1 or +1.
hinge:
  _target_: simstudy.metrics.Hinge
