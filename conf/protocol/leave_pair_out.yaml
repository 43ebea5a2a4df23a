# AUC from every pair of a positive and a negative, or from so many random pairs.
leave_pair_out:
  _target_: simstudy.protocols.LeavePairOut
  # pairs: null is all pairs

#: name: leave-pair-out cross-validation
#: text: Pairs of a positive and a negative row are held out in turn, and the estimate of the AUC is
#:   the share that are ranked rightly [@airola2011].
#: pairs: It takes % random pairs.
#: pairs=null: It takes every pair.
