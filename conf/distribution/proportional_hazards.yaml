# Censored Weibull times, with the cumulative hazard t^shape exp(b.x) and |b| = signal.
_target_: simstudy.distributions.ProportionalHazards
# censoring: the expected share of censored rows
# dependence: the hazard of censoring is proportional to exp(dependence b.x)
# horizon: the time by which risks are predicted; null is the median time, if follow-up allows
