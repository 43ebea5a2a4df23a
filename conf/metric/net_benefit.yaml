# (TP - FP t / (1 - t)) / n, of treating the rows whose probability is at least the threshold t.
net_benefit:
  _target_: simstudy.metrics.NetBenefit

#: name: the net benefit
#: text: It is $(\mathrm{TP} - \mathrm{FP}\,t / (1 - t)) / n$, where TP and FP count the true and
#:   false positives among the $n$ rows when a probability of at least $t$ is called positive
#:   [@vickers2006].
#: threshold: $t$
