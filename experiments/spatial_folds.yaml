# Random folds suit a uniform sample of the map; they flatter a clustered one, and a new region.
title: Cross-validation in space
topic: Dependent and shifted data
question: When do nearby rows make random folds too good, and when are spatial blocks too harsh?
learner: {use: forest, n_estimators: 25}
protocol:
  kfold: {use: kfold, k: 10}
  spatial_kfold: {use: spatial_kfold, k: 5, blocks: 4}
n: 200
replicates: 200
truth_samples: 1000
factors:
  task:
    uniform: {distribution: {use: spatial_field}}
    clustered: {distribution: {use: spatial_field, sampling: clustered}}
    new_region: {distribution: {use: spatial_field, region: new}}
claims:
  - kfold is unbiased within 15% where task = uniform
  - spatial_kfold is pessimistic where task = uniform
  - abs(bias(kfold)) < abs(bias(spatial_kfold)) where task = uniform
  - kfold is optimistic where task in [clustered, new_region]
  - abs(bias(spatial_kfold)) < abs(bias(kfold)) where task in [clustered, new_region]
figures:
  - {plot: measure, measure: bias, caption: "Bias for the risk over the whole map, from a uniform or a clustered sample, or over a new region."}
