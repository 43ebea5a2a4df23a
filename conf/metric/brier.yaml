# Squared error of the probability; summed over the classes if there are more than two.
brier:
  _target_: simstudy.metrics.Brier

#: name: the Brier score
#: text: It is the mean of $(p - y)^2$ for the predicted probability $p$, summed over the classes if
#:   there are more than two [@brier1950].
