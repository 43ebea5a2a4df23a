# Training error falls with a polynomial's degree; the risk does not. More data supports more.
title: Polynomial regression and its degree
topic: Basics
question: Which degree fits a noisy sine best, and can the training error tell?
distribution: sine
learner: {use: polynomial, penalty: 0}
protocol: [resubstitution]
replicates: 10000
factors:
  n: [15, 100]
  learner.degree: [0, 1, 3, 5, 7, 9]
names: {learner.degree: degree}
claims:  # medians, since without a penalty the mean risk need not exist
  - mean_estimate(resubstitution) falls with learner.degree
  - median_truth(resubstitution) has an interior minimum over learner.degree
  - median_truth(resubstitution, learner.degree=3) < median_truth(resubstitution, learner.degree=5) where n = 15
  - median_truth(resubstitution, learner.degree=5) < median_truth(resubstitution, learner.degree=3) where n = 100
figures:
  - plot: fitted_curves
    caption: One sample with its fit, and the fits to other samples.
    select: {learner.degree: [1, 3, 9]}
  - plot: measure
    measure: [median_estimate, median_truth]
    x: learner.degree
    logy: true
    caption: Training error and true risk against the degree.
