# The wording of settings that several parts of a group have. A part's own entry wins.
distribution:
  dim: $p$
  noise: $\sigma$
  correlation: $\rho$
  informative: $q$
  informative=null: $q = p$
  noise_df=null: The noise is normal.
  noise_df: The noise is Student's $t$ with % degrees of freedom, rescaled.
  fixed_counts: The classes are not drawn; each has its expected count, rounded, in every sample.
learner:
  penalty: $\lambda$
  max_depth: The depth of a tree is at most %.
  max_depth=null: The depth of a tree is not limited.
  min_samples_leaf: The fewest rows in a leaf is %.
  max_features: The number or share of features that a node tries is %.
  max_features=null: Each node tries all features.
step:
  inside=true: It is learnt anew from each training set.
  inside=false: It is learnt once from all rows, test rows included.
metric:
  threshold: A row is called positive if its {on} is at least %.
  "on": ""
protocol:
  k: $k$
  resamples: $B$
  test_fraction: $f$
  repeats=1: ""
  repeats: This is averaged over % repeats.
  stratified: Every split keeps the shares of the classes.
  grouped: No group is divided, and fractions and folds count groups.
  gap=0: ""
  gap: Rows within a gap of % from a test row are not trained on.
  refit=true: ""
  refit=false: The tested model is the one returned.
  splits: It has the splits and fits of the protocol %.
  inner: The choice is made by %%
  aggregate=auto: ""
  aggregate=pooled: All held-out rows of a repeat are scored together.
  aggregate=folds: The scores of the splits are averaged.
  confidence=0.95: ""
  confidence: The confidence level is %.
  interval=naive: The interval is the normal one that takes the rows' losses as independent.
  interval=wilson: >-
    The interval is Wilson's for a 0-1 loss [@wilson1927], and otherwise the normal one from the
    rows' losses.
  interval=folds: The interval is the normal one that takes the folds' scores as independent.
  interval=corrected_t: The interval is the corrected resampled $t$ interval [@nadeau2003].
  interval=cautious: >-
    The interval is the hull of the corrected resampled $t$ interval [@nadeau2003] and the one from
    the rows' losses, which is Wilson's for a 0-1 loss [@wilson1927].
  interval=calibrated: >-
    The interval is simstudy's calibrated one, which allows for shared training rows, for a standard
    error that grows with the loss, and for one large loss that the sample lacks.
  interval=serial: >-
    The interval allows for serial dependence, by the equal-weighted cosine estimate of the variance
    [@lazarus2018].
  test=mcnemar: The test is McNemar's [@mcnemar1947], in its exact form.
  test=delong: The test is DeLong's [@delong1988].
  test=paired_t: The test is the paired $t$ test, over the splits or, if there is one, its rows.
  test=corrected_t: The test is the corrected resampled $t$ test [@nadeau2003].
  test=guarded_t: >-
    The test is the corrected resampled $t$ test [@nadeau2003] with simstudy's guards: repeats add no
    degrees of freedom, the square of an AUC's shortfall from one half is added to the variance, and
    the standard error of an error rate or an AUC is at least $1 / n$.
  test=corrected_dm: >-
    The test is Diebold and Mariano's [@diebold1995], with its variance corrected for the training
    rows as in the resampled $t$ test [@nadeau2003].
  test=diebold_mariano: The test is Diebold and Mariano's [@diebold1995].
