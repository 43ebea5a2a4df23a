# Spatial folds misjudge a map's accuracy by more than random folds do (Wadoux et al. 2021).
# The set-up is ours. The paper samples one real map, and here each replicate draws a new one.
# The sample has the paper's size. For a full forest: learner.n_estimators=500 replicates=500
title: The accuracy of a map
topic: Dependent and shifted data
question: Do spatial or random folds come closer to a forest's error over the whole map?
learner: {use: forest, n_estimators: 25}
protocol:
  kfold: {use: kfold, k: 10}
  spatial_kfold: {use: spatial_kfold, k: 5, blocks: 4}
metric: [rmse]
n: 500
replicates: 100
truth_samples: 1000
factors:
  sample:
    uniform: {distribution: {use: spatial_field}}
    clustered: {distribution: {use: spatial_field, sampling: clustered, clusters: 20}}
claims:
  - kfold is unbiased within 5% where sample = uniform
  - spatial_kfold is pessimistic where sample = uniform
  - kfold is optimistic where sample = clustered
figures:
  - {plot: measure, measure: relative_bias, x: sample, caption: "The bias, as a share of the true RMSE over the whole map."}
  - {plot: errors, caption: The estimated minus the true RMSE.}
published:
  - source: Wadoux et al. 2021
    finding: spatial CV is more biased than random CV, for a uniform sample
    claim: abs(bias(spatial_kfold)) > abs(bias(kfold)) where sample = uniform
    note: The set-up is ours.
  - source: Wadoux et al. 2021
    finding: spatial CV is more biased than random CV, for a clustered sample
    claim: abs(bias(spatial_kfold)) > abs(bias(kfold)) where sample = clustered
    note: The set-up is ours, and so are the size of the blocks and the range of the field.
  - source: Wadoux et al. 2021
    finding: random CV is deficient for a clustered sample
    claim: relative_bias(kfold) < -0.05 where sample = clustered
    note: The set-up and the bound are ours.
