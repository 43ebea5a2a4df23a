# A decision tree as scikit-learn's, for either task.
_target_: simstudy.learners.Tree
# max_depth: null grows it fully

#: name: a decision tree
#: text: A binary tree is grown greedily, by Gini impurity or squared error [@breiman1984].
#: ccp_alpha=0:
#: ccp_alpha: It is pruned by cost and complexity, with the parameter %.
