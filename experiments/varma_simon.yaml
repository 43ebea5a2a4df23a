# The cross-validated error of a tuned SVM is too low, even on noise (Varma and Simon 2006).
# For the paper's size: replicates=1000. Its second experiment is varma_simon_nested.
title: A tuned SVM on noise
topic: Choosing a model
question: What does leave-one-out report for the SVM that it chose, when there is nothing to learn?
distribution: {use: two_gaussians, dim: 6000, separation: 0, fixed_counts: true}
learner: svm
step: {screen: {keep: 3}}  # the largest absolute t, inside each fold
tune:  # 2^-5 to 2^15, and 2^-15 to 2^3. The paper gives no spacing, and ours is a factor of 4
  C: [0.03125, 0.125, 0.5, 2, 8, 32, 128, 512, 2048, 8192, 32768]
  gamma: [0.000030517578125, 0.0001220703125, 0.00048828125, 0.001953125, 0.0078125, 0.03125, 0.125, 0.5, 2, 8]
tune_metric: zero_one
protocol: [loo]
n: 40
replicates: 200
truth_samples: 20  # on pure noise, any test sample gives exactly one half
claims:
  - loo is optimistic
figures:
  - {plot: errors, of: estimate, caption: The least leave-one-out error of 110 candidates. The truth is one half.}
published:
  - source: Varma and Simon 2006
    quantity: tuned CV error on noise
    published: 0.417
    tolerance: 0.01  # 0.0005 of rounding, and two errors of 1,000 replicates with an sd of 0.15
    ours: mean_estimate(loo)
    note: The spacing of the grid is ours.
