# k-fold cross-validation, repeats times over.
kfold:
  _target_: simstudy.protocols.KFold
  # aggregate: auto pools per-row losses and averages the rest
  # test: with versus: corrected_t, guarded_t, paired_t, or a function
  # splits: another label, whose splits and fits this one shares

#: name: k-fold cross-validation
#: text: The rows are dealt at random into $k$ folds, and each fold is tested on the model fitted to
#:   the others [@stone1974; @geisser1975].
#: @stone1974: Stone, M. | 1974 | Cross-validatory choice and assessment of statistical predictions
#:   | Journal of the Royal Statistical Society, Series B | 36 | 111-147
#: @geisser1975: Geisser, S. | 1975 | The predictive sample reuse method with applications | Journal
#:   of the American Statistical Association | 70 | 320-328
