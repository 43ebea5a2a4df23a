# Each row's mean loss under the resamples that left it out, averaged over the rows.
loo_bootstrap:
  _target_: simstudy.protocols.LooBootstrap

#: name: the leave-one-out bootstrap
#: text: Models are fitted to $B$ resamples of the rows, drawn with replacement. Each row's loss is
#:   averaged over the resamples that omit it, and then over the rows [@efron1983; @efron1997].
