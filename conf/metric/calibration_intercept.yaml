# a in logit P(y = 1) = a + logit(p): ideally 0, and above 0 if probabilities are too low.
calibration_intercept:
  _target_: simstudy.metrics.CalibrationIntercept
