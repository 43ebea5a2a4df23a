# a in logit P(y = 1) = a + logit(p): ideally 0, and above 0 if probabilities are too low.
calibration_intercept:
  _target_: simstudy.metrics.CalibrationIntercept
  # pooled: true takes one value from the rows of all splits
  # clip: keeps p in [clip, 1 - clip]; null moves only 0 and 1, to 0.001 and 0.999 or beyond
