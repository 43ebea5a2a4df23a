# The majority class: another name for constant.
_target_: simstudy.learners.Constant
