# Any plain outer protocol, with k-fold tuning inside each training set and on all rows.
tuned:
  _target_: simstudy.protocols.Tuned
  # inner: the protocol or criterion that chooses, such as loo, forward, gcv, oob or bic
  # interval: outer is the outer protocol's own
