# Probability that a positive scores above a negative; ties count one half.
auc:
  _target_: simstudy.metrics.AUC

#: name: the area under the ROC curve
#: text: It is the probability that a positive row scores above a negative one, where a tie counts
#:   one half [@hanley1982]. With two classes, a normal or Wilson's interval is replaced by
#:   DeLong's [@delong1988], on the logit scale. With more, the area is the mean over the classes,
#:   each against the rest.
