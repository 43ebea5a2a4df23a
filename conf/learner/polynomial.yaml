# A polynomial in one feature; the penalty acts on the coefficient of every raw power.
_target_: simstudy.learners.Polynomial

#: name: polynomial regression
#: text: The model $\sum_{j=0}^d w_j x^j$ minimises the sum of squared residuals plus
#:   $\lambda \sum_{j=0}^d w_j^2$.
#: degree: $d$
