# Choose inside each outer fold, on the other folds or on inner_k new ones.
nested:
  _target_: simstudy.protocols.Nested
  # aggregate: auto pools per-row losses and averages the rest
  # inner_k: null tunes on the other outer folds
  # inner: the protocol or criterion that chooses, such as loo, forward, gcv, oob or bic
  # test: with versus: corrected_t, guarded_t, paired_t, or a function
  # splits: another label, whose splits and fits this one shares

#: name: nested cross-validation
#: text: In each of $k$ outer folds, the candidate is chosen on the other rows, fitted to them, and
#:   tested on the fold [@stone1974; @varma2006].
#: inner_k: The choice is made by cross-validation with % new folds.
#: inner_k=null: Unless an inner protocol is named, the choice is made by cross-validation over the
#:   other $k - 1$ folds.
#: final=average: The returned model is fitted to all rows with the mean of the folds' choices: on a
#:   log scale for a log-spaced grid, the nearest candidate for integers, and the most frequent for
#:   categories.
#: final=retune: The returned model is tuned anew on all rows.
