# TP / (alpha (TP + FP) + (1 - alpha)(TP + FN)); undefined on rows of one class.
f_measure:
  _target_: simstudy.metrics.FMeasure
  # threshold: null judges the model's own class
  # on: what the threshold applies to
  # pooled: true takes one value from the rows of all splits

#: name: the F measure
#: text: It is $1 / (\alpha / P + (1 - \alpha) / R)$, for the precision $P$ and the recall $R$.
#:   With more than two classes, it is the mean over the classes, each against the rest.
#: alpha: $\alpha$
#: pooled: One value is taken from the rows of all splits.
