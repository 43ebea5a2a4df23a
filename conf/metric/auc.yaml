# Probability that a positive scores above a negative; ties count one half.
auc:
  _target_: simstudy.metrics.AUC
