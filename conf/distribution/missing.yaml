# Rows from a field, with values of the features missing, in the sample and in the truth.
_target_: simstudy.distributions.Missing
# share: of each feature's values; with mar, the first feature is complete
# mechanism: mcar; mar, which depends on the first feature; or mnar, on the value itself
# strength: the rise in the log-odds of a gap for each standard deviation of its cause
