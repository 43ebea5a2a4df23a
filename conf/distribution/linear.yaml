# x ~ N(offset, I) and y = b.x + e, with |b| = signal and sd(e) = noise.
_target_: simstudy.distributions.Linear
# informative: how many features matter; null is all
# correlation: between neighbouring features
# noise_df: Student's t with these degrees of freedom; null is normal
