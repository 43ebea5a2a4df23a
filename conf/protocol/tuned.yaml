# Any plain outer protocol, with k-fold tuning inside each training set and on all rows.
tuned:
  _target_: simstudy.protocols.Tuned
  # inner: the protocol or criterion that chooses, such as loo, forward, gcv, oob or bic
  # interval: outer is the outer protocol's own

#: name: validation of a self-tuning learner
#: text: The candidate is chosen anew inside each training set of an outer protocol, and on all rows
#:   for the returned model [@varma2006].
#: k:
#: inner=null: The choice is made on {k} inner splits, which keep the groups, order or distance that
#:   the outer ones keep. Copies of a row stay on one side.
#: interval=outer:
#: outer: The outer protocol is %%
