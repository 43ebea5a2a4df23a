# A polynomial in one feature; the penalty acts on the coefficient of every raw power.
_target_: simstudy.learners.Polynomial
