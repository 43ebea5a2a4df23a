# Gaussian naive Bayes, as scikit-learn's GaussianNB.
_target_: simstudy.learners.NaiveBayes
