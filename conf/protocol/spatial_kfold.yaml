# Cut the map into tiles, and deal them to k folds of like size.
spatial_kfold:
  _target_: simstudy.protocols.SpatialKFold
  # blocks: a grid of blocks by blocks tiles, dealt at random; null fits the tiles to the rows
  # gap: rows so near to a test row are not trained on
  # aggregate: auto pools per-row losses and averages the rest
  # test: with versus: corrected_t, guarded_t, paired_t, or a function
  # splits: another label, whose splits and fits this one shares
