# Sum of log losses + penalty |w|^2, so scikit-learn's C is 1 / (2 penalty).
_target_: simstudy.learners.Logistic

#: name: logistic regression
#: text: The log-odds $a + w^\top x$ minimise the sum of the log losses plus $\lambda \|w\|^2$
#:   [@lecessie1992].
#: @lecessie1992: le Cessie, S. and van Houwelingen, J. C. | 1992 | Ridge estimators in logistic
#:   regression | Applied Statistics | 41 | 191-201
