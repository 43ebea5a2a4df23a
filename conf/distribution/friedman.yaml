# Friedman's first problem: a curved function of five of dim uniform features, plus noise.
_target_: simstudy.distributions.Friedman
# noise_df: Student's t with these degrees of freedom; null is normal
