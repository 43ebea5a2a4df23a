# Holdout is pessimistic for the refitted model, and unbiased for the worse one that it tested.
title: Holdout testing
topic: Basics
question: Which model does a held-out score describe, and how much should be held out?
distribution: {use: linear, dim: 5}
learner: {use: ridge, penalty: 0}
protocol:
  holdout: {use: holdout}
  no_refit: {use: holdout, refit: false}
replicates: 40000
factors:
  n: [80, 240]
  test_fraction:
    - {label: 0.1, protocol.holdout.test_fraction: 0.1, protocol.no_refit.test_fraction: 0.1}
    - {label: 0.2, protocol.holdout.test_fraction: 0.2, protocol.no_refit.test_fraction: 0.2}
    - {label: 0.4, protocol.holdout.test_fraction: 0.4, protocol.no_refit.test_fraction: 0.4}
    - {label: 0.6, protocol.holdout.test_fraction: 0.6, protocol.no_refit.test_fraction: 0.6}
    - {label: 0.75, protocol.holdout.test_fraction: 0.75, protocol.no_refit.test_fraction: 0.75}
names:
  test_fraction: share held out
  protocol: {holdout: refitted on all rows, no_refit: the tested model}
claims:
  - holdout is pessimistic
  - no_refit is unbiased within 1%
  - mean_truth(no_refit) > mean_truth(holdout)
  - bias(holdout) rises with test_fraction
  - variance(holdout) has an interior minimum over test_fraction
  - variance(holdout) falls with n
figures:
  - {plot: measure, measure: bias, x: test_fraction, caption: "Bias for the model refitted on all rows, and for the tested one."}
  - {plot: measure, measure: mean_truth, x: test_fraction, caption: The true risk of the model that each protocol returns.}
  - plot: measure
    measure: variance
    x: test_fraction
    select: {protocol: holdout}
    caption: A small test set makes the score noisy, and a small training set the model.
