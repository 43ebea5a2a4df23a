# x ~ U[0, 1] and y = sin(2 pi x) + e, with sd(e) = noise.
_target_: simstudy.distributions.Sine
# noise_df: Student's t with these degrees of freedom; null is normal
