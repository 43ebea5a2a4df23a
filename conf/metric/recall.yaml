# TP / (TP + FN).
recall:
  _target_: simstudy.metrics.Recall
  # threshold: null judges the model's own class
  # on: what the threshold applies to
  # pooled: true takes one value from the rows of all splits

#: name: the recall
#: text: It is the share of positives that are predicted so.
#:   With more than two classes, it is the mean over the classes, each against the rest.
#: pooled: One value is taken from the rows of all splits.
