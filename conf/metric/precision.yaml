# TP / (TP + FP).
precision:
  _target_: simstudy.metrics.Precision
  threshold: null  # null judges the model's own class
  "on": probability  # what the threshold applies to: probability or score
