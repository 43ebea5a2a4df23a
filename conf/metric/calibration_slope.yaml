# b in logit P(y = 1) = a + b logit(p): ideally 1, and below 1 for an overconfident model.
calibration_slope:
  _target_: simstudy.metrics.CalibrationSlope
  # pooled: true takes one slope from the rows of all splits

#: name: the calibration slope
#: text: It is $b$ in $\mathrm{logit}\,P(y = 1) = a + b\,\mathrm{logit}\,p$, for the predicted
#:   probability $p$ [@cox1958].
#: pooled: One slope is taken from the rows of all splits.
#: @cox1958: Cox, D. R. | 1958 | Two further applications of a model for binary regression |
#:   Biometrika | 45 | 562-565
