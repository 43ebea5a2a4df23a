# x ~ N(offset, I) and y = b.x + e, with |b| = signal and sd(e) = noise.
_target_: simstudy.distributions.Linear
dim: 5
noise: 1.0
signal: 1.0
offset: 0.0
informative: null  # how many features matter; null is all
correlation: 0.0  # between neighbouring features
noise_df: null  # Student's t with these degrees of freedom; null is normal
