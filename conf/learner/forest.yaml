# A random forest as scikit-learn's, for either task.
_target_: simstudy.learners.Forest
# max_features: sqrt for classes, all for numbers; or a count, a share, sqrt, log2, null (all)
# max_depth: null grows the trees fully
# bootstrap: false draws each tree's rows without replacement
# max_samples: each tree's rows: a count, a share, or null for as many as there are
# stratify: true draws from each class in proportion

#: name: a random forest
#: text: The prediction is the mean of $B$ trees, grown by Gini impurity or squared error
#:   [@breiman2001].
#: n_estimators: $B$
#: max_features=auto: Each node tries a random $\lfloor \sqrt{p} \rfloor$ of the $p$ features for
#:   classes, and all for a numeric target.
#: bootstrap=true: Each tree draws its rows with replacement.
#: bootstrap=false: Each tree draws its rows without replacement.
#: max_samples: The number or share of rows that it draws is %.
#: stratify: It draws from each class in proportion.
