# Estimate nothing: study the true performance of the model that is fitted to all rows.
none:
  _target_: simstudy.protocols.NoEstimate
