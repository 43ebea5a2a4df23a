# The best of several scores on one test set is optimistic, and more so with more candidates.
title: Reusing a test set
topic: Choosing a model
question: How much does a test set flatter the candidate that it chose?
distribution: {use: two_gaussians, dim: 20}
learner: logistic
tune_metric: zero_one
protocol:  # both return the model that they tested, so any bias comes from choosing
  reused: {use: holdout, test_fraction: 0.2, refit: false}
  separate: {use: triple, test_fraction: 0.2, validation_fraction: 0.2, refit: false}
n: 100
replicates: 3000
factors:
  candidates:
    - {label: 1, tune.penalty: [10.0]}
    - {label: 2, tune.penalty: [1.0, 10.0]}
    - {label: 4, tune.penalty: [0.1, 1.0, 10.0, 100.0]}
    - {label: 8, tune.penalty: [0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0]}
claims:
  - reused is unbiased within 0.01 where candidates = 1
  - reused is optimistic where candidates in [2, 4, 8]
  - bias(reused) falls with candidates
  - separate is unbiased within 0.01
figures:
  - {plot: measure, measure: bias, x: candidates, logx: true, caption: "Bias when the test set chooses, and when a validation set does."}
  - {plot: measure, measure: [mean_estimate, mean_truth], x: candidates, logx: true, caption: The winner's score and its true error rate.}
