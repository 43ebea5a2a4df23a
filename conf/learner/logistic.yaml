# Sum of log losses + penalty |w|^2, so scikit-learn's C is 1 / (2 penalty).
_target_: simstudy.learners.Logistic

#: name: logistic regression
#: text: The log-odds $a + w^\top x$ minimise the sum of the log losses plus $\lambda \|w\|^2$
#:   [@lecessie1992].
