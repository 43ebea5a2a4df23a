# Gradient boosting as scikit-learn's: squared error for numbers, log-loss for classes.
_target_: simstudy.learners.Boosting
# subsample: the share of the rows that each tree draws
# max_features: tried at each node: a count, a share, sqrt, log2, or null for all

#: name: gradient boosting
#: text: $B$ regression trees are fitted in turn to the gradient of the squared error or the log
#:   loss, each on a share $f$ of the rows, and are added with the learning rate $\nu$
#:   [@friedman2001; @friedman2002].
#: n_estimators: $B$
#: subsample: $f$
#: learning_rate: $\nu$
