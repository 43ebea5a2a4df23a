# Features screened outside cross-validation make noise look predictable (ESL 7.10.2).
title: Screening outside cross-validation
question: What does cross-validation report if the features were chosen on all rows?
distribution: {use: two_gaussians, dim: 5000, separation: 0}
learner: {use: knn, k: 1}
step: {screen: {keep: 100}}
protocol: {kfold: {k: 5}}
n: 50
replicates: 300
truth_samples: 20  # on pure noise, any test sample gives exactly one half
factors:
  screening:
    outside: {step.screen.inside: false}
    inside: {step.screen.inside: true}
claims:
  - kfold is optimistic where screening = outside
  - mean_estimate(kfold) < 0.1 where screening = outside
  - kfold is unbiased within 0.025 where screening = inside
figures:
  - {plot: errors, of: estimate, caption: The cross-validated error rate. The truth is one half.}
  - {plot: measure, measure: [mean_estimate, mean_truth], x: screening, caption: The mean estimate and the true error rate.}
published:
  - source: Elements of Statistical Learning, 7.10.2
    quantity: CV error, screening outside
    published: 0.03
    tolerance: 0.012  # 0.005 of rounding, and two binomial errors of 50 samples of 50 rows
    ours: mean_estimate(kfold, screening=outside)
    note: The book averages 50 samples. Its classes are equal in size, and ours equally likely.
  - source: Elements of Statistical Learning, 7.10.2
    quantity: CV error, screening inside
    published: 0.5
    tolerance: 0  # the true error rate, which is exact
    ours: mean_estimate(kfold, screening=inside)
