# Mean absolute gap between predicted and true probability. It has a truth and no estimate.
risk_error:
  _target_: simstudy.metrics.RiskError
