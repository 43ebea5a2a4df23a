# .632, with more weight on the left-out rows the more the learner overfits.
bootstrap632plus:
  _target_: simstudy.protocols.Bootstrap632Plus

#: name: the .632+ bootstrap
#: text: Let $E_0$ be the training loss, $E_1$ the leave-one-out bootstrap's from $B$ resamples,
#:   $\gamma$ the loss over all pairs of a target and a prediction, and
#:   $D = \min(E_1, \gamma) - E_0$. The estimate is
#:   $0.368 E_0 + 0.632 E_1 + 0.368 \cdot 0.632 D R / (1 - 0.368 R)$, where
#:   $R = D / (\gamma - E_0)$, or 0 unless both terms are positive [@efron1997]. For a score the
#:   signs are reversed.
