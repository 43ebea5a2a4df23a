# Each row's mean loss under the resamples that left it out, averaged over the rows.
loo_bootstrap:
  _target_: simstudy.protocols.LooBootstrap
