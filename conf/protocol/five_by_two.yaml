# Five repeats of two folds, with Dietterich's t test or Alpaydin's F test.
five_by_two:
  _target_: simstudy.protocols.FiveByTwo
  # test: with versus: f, t, or a function
  # splits: another label, whose splits and fits this one shares
