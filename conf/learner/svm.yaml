# The models of scikit-learn's SVC or SVR; gamma is "scale" unless given. It has no probabilities.
_target_: simstudy.learners.SVM
# gamma: null is scikit-learn's scale

#: name: a support vector machine
#: text: The model is that of scikit-learn's SVC or SVR, with the cost $C$
#:   [@cortes1995; @smola2004].
#: C: $C$
#: gamma: $\gamma$
#: gamma=null: Any $\gamma$ is one over the number of features times the variance of all their
#:   training values.
#: kernel=rbf: The kernel is $\exp(-\gamma \|x - z\|^2)$.
#: kernel=linear: The kernel is $x^\top z$.
#: kernel=poly: The kernel is $(\gamma x^\top z)^3$.
#: kernel=sigmoid: The kernel is $\tanh(\gamma x^\top z)$.
