# Bootstrap bias correction of a tuned CV score (Tsamardinos et al.), without new fits.
bbc:
  _target_: simstudy.protocols.BBC
  k: 10
  resamples: 200
  confidence: 0.95
  stratified: false
  grouped: false
