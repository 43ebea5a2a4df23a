# Keep the features most correlated with the target; for classes, those with the largest F.
screen:
  _target_: simstudy.learners.Screen
  # ranking: or signed: the largest correlations, with their sign
  # inside: false learns it once from all rows
