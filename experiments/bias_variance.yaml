# After Bishop (2006), Pattern Recognition and Machine Learning, Figures 3.5 and 3.6. His model has
# 24 Gaussian basis functions at fixed places; this one has a Gaussian at each of the 25 rows.
title: The bias and the variance of a penalised fit
topic: Basics
question: How does a penalty trade the variance of a fitted curve for its bias?
distribution: sine
learner: {use: kernel_ridge, gamma: 50}
protocol: none
n: 25
replicates: 512
points: 1000
factors:
  learner.penalty: [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0]
names: {learner.penalty: penalty}
claims:
  - model_bias2 rises with learner.penalty where learner.penalty in [0.1, 0.3, 1, 3, 10]
  - model_variance falls with learner.penalty where learner.penalty in [0.01, 0.1, 1, 10]
  - mean_truth has an interior minimum over learner.penalty
  - model_bias2 + model_variance + 0.3^2 == mean_truth within 10%
figures:
  - plot: measure
    measure: [model_bias2, model_variance, mean_truth]
    logy: false
    name: bias_variance
    caption: Squared bias and variance. With the noise, the dashed line, they add up to the risk.
  - plot: fitted_curves
    caption: One sample with its fit, and the fits to other samples.
    select: {learner.penalty: [0.01, 0.3, 10.0]}
  - plot: truth
