# Harrell's: the training score, less the mean optimism of the resamples' own models.
optimism_bootstrap:
  _target_: simstudy.protocols.OptimismBootstrap
