# Given the data, the coverage of a split conformal band follows a Beta law.
title: Split conformal coverage against its Beta law
topic: Any estimand
question: How far can the coverage of one split conformal band lie from its target of 90%?
estimand: the expected coverage of the split conformal band
generate: simstudy.experiments.conformal.generate
method:
  conformal: simstudy.experiments.conformal.conformal
  uncorrected: simstudy.experiments.conformal.uncorrected
truth: simstudy.experiments.conformal.beta_mean
target: 0.9
replicates: 12000
factors:
  n: [20, 100, 500]
names:
  estimand: coverage
  n: calibration rows
  method: {conformal: split conformal, uncorrected: empirical quantile}
claims:
  - conformal is unbiased within 0.005
  - sd(conformal) == 0.02957 within 5% where n = 100  # that of Beta(91, 10)
  - mean_in_central_90(conformal) == 0.9 within 0.02
  - rejection_rate(conformal) == 0.05 within 0.015
  - mean_estimate(uncorrected) < 0.9 where n in [20, 100]
figures:
  - {plot: errors, of: estimate, caption: "The coverage of each sample's band. The mean truth is the mean of the Beta law."}
  - {plot: p_values, caption: "The coverage, put through the distribution function of the Beta law. On the diagonal the law holds; above it the bands cover too little."}
