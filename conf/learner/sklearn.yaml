# Any scikit-learn estimator: learner.estimator=sklearn.ensemble.ExtraTreesRegressor
_target_: simstudy.learners.Estimator
# estimator: a dotted path; its parameters are then keys, as in learner.max_depth=3
