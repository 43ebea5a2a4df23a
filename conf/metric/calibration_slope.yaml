# b in logit P(y = 1) = a + b logit(p): ideally 1, and below 1 for an overconfident model.
calibration_slope:
  _target_: simstudy.metrics.CalibrationSlope
  # pooled: true takes one value from the rows of all splits
  # clip: keeps p in [clip, 1 - clip]; null moves only 0 and 1, to 0.001 and 0.999 or beyond

#: name: the calibration slope
#: text: It is $b$ in $\mathrm{logit}\,P(y = 1) = a + b\,\mathrm{logit}\,p$, for the predicted
#:   probability $p$ [@cox1958].
#: clip=null: Probabilities of 0 and 1 are moved to 0.001 and 0.999, or as far out as the most
#:   extreme of the others.
#: clip: Probabilities are kept at least % from 0 and 1.
#: pooled: One slope is taken from the rows of all splits.
