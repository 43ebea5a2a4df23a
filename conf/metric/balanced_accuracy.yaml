# Mean recall of the classes present; undefined on rows of one class.
balanced_accuracy:
  _target_: simstudy.metrics.BalancedAccuracy
  # threshold: null judges the model's own class
  # on: what the threshold applies to

#: name: the balanced accuracy
#: text: It is the mean recall of the classes present.
