# AUC from every pair of a positive and a negative, or from so many random pairs.
leave_pair_out:
  _target_: simstudy.protocols.LeavePairOut
  # pairs: null is all pairs

#: name: leave-pair-out cross-validation
#: text: Pairs of a positive and a negative row are held out in turn, and the estimate of the AUC is
#:   the share that are ranked rightly [@airola2011].
#: pairs: It takes % random pairs.
#: pairs=null: It takes every pair.
#: @airola2011: Airola, A. and Pahikkala, T. and Waegeman, W. and De Baets, B. and Salakoski, T. |
#:   2011 | An experimental comparison of cross-validation techniques for estimating the area under
#:   the ROC curve | Computational Statistics & Data Analysis | 55 | 1828-1844
