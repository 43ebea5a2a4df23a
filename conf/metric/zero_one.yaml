# Error rate.
zero_one:
  _target_: simstudy.metrics.ZeroOne
  # threshold: null judges the model's own class
  # on: what the threshold applies to

#: name: the error rate
#: text: It is the share of rows whose class is predicted wrongly.
