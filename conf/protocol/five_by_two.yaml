# Five repeats of two folds, with Dietterich's t test or Alpaydin's F test.
five_by_two:
  _target_: simstudy.protocols.FiveByTwo
  # test: with versus: f, t, or a function
  # splits: another label, whose splits and fits this one shares

#: name: 5×2 cross-validation
#: text: Two-fold cross-validation is repeated five times [@dietterich1998]. The interval is
#:   Student's on five degrees of freedom, from the mean variance of a repeat's two scores, and on
#:   the log scale for a loss without an upper limit.
#: test=t: The test is Dietterich's $t$ test.
#: test=f: The test is the combined $F$ test [@alpaydin1999].
