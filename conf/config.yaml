# The default study. docs/configuration.md describes every key.
defaults:
  - distribution: linear
  - learner: ridge  # logistic, if the distribution has classes
  - protocol: [resubstitution, holdout, kfold, loo]
  - metric: []  # squared or zero_one, by the task
  - step: []
  - backend: local
  - _self_

n: 30
replicates: 2000
seed: 0
truth_samples: 5000
