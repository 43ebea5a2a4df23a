# The models of scikit-learn's SVC or SVR; gamma is "scale" unless given. It has no probabilities.
_target_: simstudy.learners.SVM
# gamma: null is scikit-learn's scale
# class_weight: balanced gives each class the same total weight in a training set
