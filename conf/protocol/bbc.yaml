# Bootstrap bias correction of a tuned CV score (Tsamardinos et al.), without new fits.
bbc:
  _target_: simstudy.protocols.BBC
