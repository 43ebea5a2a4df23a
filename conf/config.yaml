# The default study. docs/reference/configuration.md describes every key.
defaults:
  - distribution: linear
  - learner: ridge  # logistic, if the distribution has classes
  - protocol: [resubstitution, holdout, kfold, loo]
  - metric: []  # squared or zero_one, by the task
  - step: []
  - backend: local
  - _self_
