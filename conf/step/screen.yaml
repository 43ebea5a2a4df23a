# Keep the features most correlated with the target; for classes, those with the largest F.
screen:
  _target_: simstudy.learners.Screen
  keep: 10
  inside: true  # false learns it once from all rows
