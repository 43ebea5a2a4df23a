# max(0, -y f(x)), with y = -1 or +1.
perceptron:
  _target_: simstudy.metrics.Perceptron
