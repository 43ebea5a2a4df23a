# k-fold cross-validation, repeats times over.
kfold:
  _target_: simstudy.protocols.KFold
  # aggregate: auto pools per-row losses and averages the rest
  # test: with versus: corrected_t, guarded_t, paired_t, or a function
  # splits: another label, whose splits and fits this one shares

#: name: k-fold cross-validation
#: text: The rows are dealt at random into $k$ folds, and each fold is tested on the model fitted to
#:   the others [@stone1974; @geisser1975].
