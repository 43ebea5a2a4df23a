# AUC from every pair of a positive and a negative, or from so many random pairs.
leave_pair_out:
  _target_: simstudy.protocols.LeavePairOut
  # pairs: null is all pairs
