# After van den Goorbergh, van Smeden, Timmerman and Van Calster (2022), JAMIA 29, 1525-1534: the
# part of their design with 2,500 rows and 6 features. Each signal gives a best AUC of 0.75.
title: The harm of correcting class imbalance
topic: Classification metrics
question: Does balancing the classes improve a logistic model's ranking, or spoil its risks?
distribution: {use: logistic_labels, dim: 6}
learner: {use: logistic, penalty: 0}
protocol: none
metric: [auc, calibration_intercept, calibration_slope, risk_error]
n: 2500
replicates: 200
factors:
  prevalence:
    - {label: 0.01, distribution.prior: 0.01, distribution.signal: 0.9602}
    - {label: 0.1, distribution.prior: 0.1, distribution.signal: 1.0010}
    - {label: 0.3, distribution.prior: 0.3, distribution.signal: 1.0475}
  correction:
    - {label: uncorrected, step: []}
    - {label: undersampling, step: undersample}
    - {label: oversampling, step: oversample}
    - {label: SMOTE, step: smote}
names:
  metric: {auc: AUC, calibration_intercept: calibration intercept, calibration_slope: calibration slope, risk_error: error of the risk}
claims:
  - mean_truth(calibration_intercept) == 0 within 0.1 where correction = uncorrected
  # The intercept falls to about logit(prevalence): -4.60, -2.20 and -0.85.
  - mean_truth(calibration_intercept) == -2.2 within 0.1 where prevalence = 0.1, correction in [undersampling, oversampling, SMOTE]
  - mean_truth(calibration_intercept) < -0.75 where correction in [undersampling, oversampling, SMOTE]
  - mean_truth(auc) < mean_truth(auc, correction=uncorrected) + 0.002 where correction in [undersampling, oversampling, SMOTE]
  - mean_truth(risk_error) > 5 * mean_truth(risk_error, correction=uncorrected) where correction in [undersampling, oversampling, SMOTE]
figures:
  - {plot: truth, x: prevalence, hue: correction}
  - {plot: dots, measure: median_truth, y: correction, hue: prevalence}
