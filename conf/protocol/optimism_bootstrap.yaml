# Harrell's: the training score, less the mean optimism of the resamples' own models.
optimism_bootstrap:
  _target_: simstudy.protocols.OptimismBootstrap

#: name: the optimism bootstrap
#: text: The training score is corrected by the mean, over $B$ resamples, of the score of a
#:   resample's model on all rows less its score on that resample [@efron1983; @harrell1996].
#: @harrell1996: Harrell, F. E. and Lee, K. L. and Mark, D. B. | 1996 | Multivariable prognostic
#:   models: issues in developing models, evaluating assumptions and adequacy, and measuring and
#:   reducing errors | Statistics in Medicine | 15 | 361-387
