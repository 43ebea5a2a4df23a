# a in logit P(y = 1) = a + logit(p): ideally 0, and above 0 if probabilities are too low.
calibration_intercept:
  _target_: simstudy.metrics.CalibrationIntercept
  # pooled: true takes one value from the rows of all splits
  # clip: keeps p in [clip, 1 - clip]; null moves only 0 and 1, to 0.001 and 0.999 or beyond

#: name: the calibration intercept
#: text: It is $a$ in $\mathrm{logit}\,P(y = 1) = a + \mathrm{logit}\,p$, for the predicted
#:   probability $p$ [@cox1958].
#: clip=null: Probabilities of 0 and 1 are moved to 0.001 and 0.999, or as far out as the most
#:   extreme of the others.
#: clip: Probabilities are kept at least % from 0 and 1.
#: pooled: One value is taken from the rows of all splits.
