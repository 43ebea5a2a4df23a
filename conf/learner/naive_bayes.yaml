# Gaussian naive Bayes, as scikit-learn's GaussianNB.
_target_: simstudy.learners.NaiveBayes

#: name: Gaussian naive Bayes
#: text: Within each class the features are taken to be independent and Gaussian [@hastie2009]. Each
#:   variance is raised by $\epsilon$ times the largest variance of any feature.
#: var_smoothing: $\epsilon$
