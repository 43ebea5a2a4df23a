# k-fold cross-validation has the bias of a holdout of the same ratio, and less variance.
title: k-fold cross-validation
topic: Basics
question: What do k folds gain over one test set of the same size, from k = 2 to leave-one-out?
distribution: {use: linear, dim: 5}
learner: {use: ridge, penalty: 0}
protocol: [holdout, kfold]
n: 60
replicates: 64000
factors:
  k:
    - {label: 2, protocol.kfold.k: 2, protocol.holdout.test_fraction: 0.5}
    - {label: 3, protocol.kfold.k: 3, protocol.holdout.test_fraction: 0.3333}
    - {label: 5, protocol.kfold.k: 5, protocol.holdout.test_fraction: 0.2}
    - {label: 10, protocol.kfold.k: 10, protocol.holdout.test_fraction: 0.1}
    - {label: 20, protocol.kfold.k: 20, protocol.holdout.test_fraction: 0.05}
    - {label: 60, protocol.kfold.k: 60, protocol.holdout.test_fraction: 0.0167}
names:
  protocol: {holdout: holdout of one fold, kfold: k-fold cross-validation}
claims:
  - kfold is pessimistic
  - bias(kfold) < 0.05 * mean_truth(kfold) where k in [5, 10, 20, 60]
  - bias(kfold) falls with k
  - variance(kfold) < variance(holdout)
  - bias(kfold) ~ bias(holdout) within 0.003
figures:
  - {plot: measure, measure: variance, x: k, logx: true, logy: true, caption: "Variance of k folds, and of a holdout of one fold's size."}
  - {plot: measure, measure: bias_conditioned, x: k, logx: true, caption: "Both train on the same share of the rows, so the two curves coincide."}
  - {plot: errors, select: {k: [2, 10]}, caption: The estimate minus the true risk.}
