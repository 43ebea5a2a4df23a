# Cut the map into tiles, and deal them to k folds of like size.
spatial_kfold:
  _target_: simstudy.protocols.SpatialKFold
  # blocks: a grid of blocks by blocks tiles, dealt at random; null fits the tiles to the rows
  # gap: rows so near to a test row are not trained on
  # aggregate: auto pools per-row losses and averages the rest
  # test: with versus: corrected_t, guarded_t, paired_t, or a function
  # splits: another label, whose splits and fits this one shares

#: name: spatial block cross-validation
#: text: The map is cut into tiles, and those that hold rows are dealt into $k$ folds. Each fold is
#:   tested on the model of the others [@roberts2017].
#: blocks: The tiles are a grid with % to each side of the rows' bounding box, dealt at random.
#: blocks=null: Tiles are halved until the folds are of like size, and no group is divided.
