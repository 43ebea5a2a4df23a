# A linear model that ignores its data; for two classes it gives the log-odds.
_target_: simstudy.learners.Fixed

#: name: a fixed linear model
#: text: The model $a + w^\top x$ ignores its training rows; for two classes it gives the log-odds.
#: slope: $w_j$
#: intercept: $a$
