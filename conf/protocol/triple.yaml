# Choose on a validation set, refit with it, test on a test set, and refit on all rows.
triple:
  _target_: simstudy.protocols.Triple
  # refit: false returns the tested model
  # test: with versus: mcnemar, paired_t, delong, or a function
  # splits: another label, whose splits and fits this one shares

#: name: a split into training, validation and test rows
#: text: Random shares $v$ and $f$ of the rows are set aside. The candidate is chosen on the first
#:   and tested on the second.
#: validation_fraction: $v$
#: refit=true: The choice is refitted with the validation rows before the test, and is returned
#:   fitted to all rows.
#: refit=false: The model of the training rows alone is tested and returned.
