# Cut the map into blocks by blocks tiles, and deal them to k folds.
spatial_kfold:
  _target_: simstudy.protocols.SpatialKFold
  # gap: rows so near to a test row are not trained on
  # aggregate: auto pools per-row losses and averages the rest
  # test: with versus: corrected_t, guarded_t, paired_t, or a function
  # splits: another label, whose splits and fits this one shares

#: name: spatial block cross-validation
#: text: The rows' bounding box is cut into $b \times b$ tiles, and those that hold rows are dealt
#:   at random into $k$ folds. Each fold is tested on the model of the others [@roberts2017].
#: blocks: $b$
#: @roberts2017: Roberts, D. R. and Bahn, V. and Ciuti, S. and others | 2017 | Cross-validation
#:   strategies for data with temporal, spatial, hierarchical, or phylogenetic structure | Ecography
#:   | 40 | 913-929
