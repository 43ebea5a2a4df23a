# Training error is optimistic, because a learner picks a lucky model.
title: Training error is optimistic
topic: Basics
question: Every fixed model's empirical risk is unbiased. Why is the learned model's not?
distribution: {use: two_gaussians, dim: 5}
tune_metric: zero_one
protocol: [resubstitution]
replicates: 10000
factors:
  model:
    logistic: {learner: logistic}
    best of nine fixed: {learner: fixed, tune: {intercept: [-2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2]}}
    one fixed: {learner: fixed}
  n: [20, 50, 100, 200]
names: {metric.zero_one: error rate}
claims:
  - resubstitution is optimistic where model = logistic
  - resubstitution is optimistic where model = 'best of nine fixed'
  - resubstitution is unbiased within 0.005 where model = 'one fixed'
  - abs(bias(resubstitution)) falls with n where model = logistic
figures:
  - plot: lucky_models
    caption: >-
      Models fitted to other samples, all scored on one sample. Those above the diagonal are lucky
      on it, and the lowest empirical risk is usually one of theirs.
    select: {model: logistic, n: [20, 100]}
  - {plot: measure, measure: bias, x: n, hue: model, logx: true, caption: The bias appears once the sample chooses the model.}
  - {plot: estimate_vs_truth, select: {model: logistic, n: [20, 100]}, caption: Training error against the risk of the learned model.}
