# Bootstrap bias correction of a tuned CV score (Tsamardinos et al.), without new fits.
bbc:
  _target_: simstudy.protocols.BBC

#: name: bootstrap bias-corrected cross-validation
#: text: Every candidate's out-of-fold predictions from $k$ folds are resampled $B$ times. Each
#:   resample picks a winner, which its omitted rows score; the estimate is the mean of those scores
#:   [@tsamardinos2018]. The winner of the $k$ folds is returned.
#: interval=percentile: The interval is made of the percentiles of those scores.
