# The false-positive rate where the ROC curve has TPR = 1 - FPR.
equal_error_rate:
  _target_: simstudy.metrics.EqualErrorRate
