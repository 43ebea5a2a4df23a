# Cox regression: minus the log partial likelihood + penalty |w|^2, with Efron's ties.
_target_: simstudy.learners.Cox
