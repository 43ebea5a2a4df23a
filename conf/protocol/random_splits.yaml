# The mean of repeated holdouts, with one of Nadeau and Bengio's intervals.
random_splits:
  _target_: simstudy.protocols.RandomSplits
  # halvings: for conservative_z
  # aggregate: auto pools per-row losses and averages the rest
  # test: with versus: corrected_t, guarded_t, paired_t, or a function
  # splits: another label, whose splits and fits this one shares

#: name: repeated random splits
#: text: The estimate is the mean over $J$ independent splits, each of which tests
#:   $\mathrm{round}(f n)$ random rows on the model fitted to the others [@nadeau2003].
#: repeats: $J$
#: halvings:
#: interval=conservative_z: The interval is the conservative normal one, whose variance comes from
#:   {halvings} random halvings of the rows.
