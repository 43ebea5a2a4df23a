# Harrell's: the training score, less the mean optimism of the resamples' own models.
optimism_bootstrap:
  _target_: simstudy.protocols.OptimismBootstrap

#: name: the optimism bootstrap
#: text: The training score is corrected by the mean, over $B$ resamples, of the score of a
#:   resample's model on all rows less its score on that resample [@efron1983; @harrell1996].
