# (TP - FP t / (1 - t)) / n, of treating the rows whose probability is at least the threshold t.
net_benefit:
  _target_: simstudy.metrics.NetBenefit
