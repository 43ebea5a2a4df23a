# The F measure with alpha = 1 / (1 + beta^2).
f_beta:
  _target_: simstudy.metrics.FBeta
  # threshold: null judges the model's own class
  # on: what the threshold applies to
  # pooled: true takes one value from the rows of all splits

#: name: the F-beta measure
#: text: It is $(1 + \beta^2) P R / (\beta^2 P + R)$, for the precision $P$ and the recall $R$.
#:   With more than two classes, it is the mean over the classes, each against the rest.
#: beta: $\beta$
#: pooled: One value is taken from the rows of all splits.
