# Keep the features most correlated with the target; for classes, those with the largest F.
screen:
  _target_: simstudy.learners.Screen
  # ranking: or signed: the largest correlations, with their sign
  # inside: false learns it once from all rows

#: name: feature screening
#: text: The $m$ features most correlated with the target are kept; for classes, those with the
#:   largest $F$ statistic. Screening that sees the test rows biases an estimate [@ambroise2002].
#: keep: $m$
#: ranking=absolute: The direction of a feature's effect is ignored.
#: ranking=signed: Correlations are ranked with their sign, so the features kept are those that rise
#:   most with the target.
