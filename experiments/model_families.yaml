# Choosing among a tree, a forest, boosting, an SVM and logistic regression.
title: Choosing among model families
topic: Choosing a model
question: Which protocol picks a good family, and which reports its error honestly?
learner: logistic
tune:
  learner: [tree, forest, boosting, svm, logistic]
tune_metric: zero_one
protocol:
  resubstitution: {use: resubstitution}
  kfold: {use: kfold, k: 5}
  triple: {use: triple}
  nested: {use: nested, k: 5}
n: 50
replicates: 800
truth_samples: 1000
factors:
  boundary:
    straight: {distribution: {use: two_gaussians, dim: 5}}
    exclusive or: {distribution: {use: mixture, dim: 5, separation: 2.5}}
claims:
  - resubstitution is optimistic
  - kfold is optimistic  # it reports the winner's own score
  - nested is pessimistic
  - triple is pessimistic
  - mean_regret(kfold) < mean_regret(resubstitution)
  - mean_regret(nested) < mean_regret(triple)
  - variance(nested) < variance(triple)
figures:
  - {plot: choices, setting: learner, caption: How often each family is chosen.}
  - {plot: errors, caption: The estimate minus the chosen model's true error rate.}
  - {plot: measure, measure: mean_regret, x: boundary, caption: The error rate of the chosen model above that of the best.}
