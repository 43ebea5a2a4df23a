# Nested leave-one-out removes the optimism of a tuned SVM's error (Varma and Simon 2006).
# For the paper's size: replicates=1000. Its first experiment is varma_simon.
title: A tuned SVM in nested cross-validation
topic: Choosing a model
question: Is nested leave-one-out close to the true error of a tuned SVM?
# Ten features are shifted by 1, so the means are the root of 10 apart.
distribution: {use: two_gaussians, dim: 6000, informative: 10, separation: 3.16227766, fixed_counts: true}
learner: svm
step: {screen: {keep: 3}}  # the largest absolute t, inside each fold
tune:  # 2^-5 to 2^15, and 2^-15 to 2^3. The paper gives no spacing, and ours is a factor of 4
  C: [0.03125, 0.125, 0.5, 2, 8, 32, 128, 512, 2048, 8192, 32768]
  gamma: [0.000030517578125, 0.0001220703125, 0.00048828125, 0.001953125, 0.0078125, 0.03125, 0.125, 0.5, 2, 8]
tune_metric: zero_one
protocol:
  loo: {use: loo}
  nested: {use: nested, k: 40, final: retune}  # leave-one-out, outside and inside
n: 40
replicates: 36
truth_samples: 400
claims:
  - mean_estimate(loo) < mean_estimate(nested)
figures:
  - {plot: errors, caption: The estimate minus the true error rate of the tuned SVM.}
published:  # tolerances: 0.0005 of rounding, and two errors of 1,000 replicates with sds of 0.15 and 0.07
  - source: Varma and Simon 2006
    quantity: nested CV error, with a signal
    published: 0.353
    tolerance: 0.01
    ours: mean_estimate(nested)
    note: The spacing of the grid is ours. With few replicates this is a loose check, so read the MCSE.
  - source: Varma and Simon 2006
    quantity: true error, with a signal
    published: 0.32
    tolerance: 0.005
    ours: mean_truth(nested)
