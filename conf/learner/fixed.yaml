# A linear model that ignores its data; for two classes it gives the log-odds.
_target_: simstudy.learners.Fixed
