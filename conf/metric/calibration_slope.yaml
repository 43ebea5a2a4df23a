# b in logit P(y = 1) = a + b logit(p): ideally 1, and below 1 for an overconfident model.
calibration_slope:
  _target_: simstudy.metrics.CalibrationSlope
  # pooled: true takes one value from the rows of all splits
  # clip: keeps p in [clip, 1 - clip]; null moves only 0 and 1, to 0.001 and 0.999 or beyond
