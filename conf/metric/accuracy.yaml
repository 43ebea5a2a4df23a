# One minus the error rate.
accuracy:
  _target_: simstudy.metrics.Accuracy
  # threshold: null judges the model's own class
  # on: what the threshold applies to

#: name: the accuracy
#: text: It is the share of rows whose class is predicted rightly.
