# After backward elimination a coefficient is biased, and its interval is too narrow.
title: A coefficient after variable selection
topic: Any estimand
question: What does selecting the covariates do to the exposure's coefficient and its interval?
estimand: the exposure's coefficient in the model with all covariates
generate: simstudy.experiments.variable_selection.generate
method:
  full: simstudy.experiments.variable_selection.full
  backward_aic: {_target_: simstudy.experiments.variable_selection.backward, stay: 0.157}
  backward_05: {_target_: simstudy.experiments.variable_selection.backward, stay: 0.05}
effect: 0.5
truth: ${effect}
n: 100
replicates: 5000
factors:
  confounding: [0, 0.1, 0.2, 0.3, 0.5, 0.8]
names:
  confounding: coefficient of each covariate
  method: {full: all covariates, backward_aic: "backward, p < 0.157", backward_05: "backward, p < 0.05"}
claims:
  - full is unbiased within 0.025
  - coverage(full) == 0.95 within 0.025
  - bias(backward_05) > 0 where confounding in [0.1, 0.2, 0.3]
  - coverage(backward_05) < 0.9 where confounding in [0.1, 0.2]
  - coverage(backward_aic) > coverage(backward_05) where confounding in [0.1, 0.2]
  - model_se_relative_error(backward_05) < -0.1 where confounding in [0, 0.1, 0.2]
  - mse(backward_05) < mse(full) where confounding = 0
figures:
  - {plot: measure, measure: coverage, caption: How often the 95% interval holds the coefficient. Weak confounders are dropped and still matter.}
  - {plot: measure, measure: bias, caption: The bias of the exposure's coefficient.}
  - {plot: measure, measure: model_se_relative_error, caption: The reported standard error against the true one.}
  - {plot: coverage, select: {confounding: 0.2}}
