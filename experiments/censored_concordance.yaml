# Harrell's C rises as more rows are censored. Uno's C, up to a horizon that is followed, does not.
title: Concordance under censoring
topic: Where the textbook fails
question: Does the concordance of one and the same model depend on how long rows are followed?
distribution: {use: proportional_hazards, dim: 1, signal: 1, horizon: 0.4}
learner: fixed
protocol: {empirical: resubstitution}
metric: [harrell_c, uno_c]
n: 500
replicates: 500
factors:
  distribution.censoring: [0, 0.2, 0.4, 0.6, 0.8]
claims:
  - bias(empirical, harrell_c) > 0.005 where distribution.censoring in [0.6, 0.8]
  - bias(empirical, harrell_c, distribution.censoring=0.8) > bias(empirical, harrell_c, distribution.censoring=0.4)
  - empirical is unbiased within 0.005 where metric = uno_c
figures:
  - {plot: measure, measure: bias, x: distribution.censoring, hue: metric, caption: "Each estimate less its value without censoring, by the share of censored rows."}
  - {plot: errors, select: {distribution.censoring: [0, 0.8]}, caption: Both vary more where most rows are censored.}
