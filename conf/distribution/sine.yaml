# x ~ U[0, 1] and y = sin(2 pi x) + e, with sd(e) = noise.
_target_: simstudy.distributions.Sine
# noise_df: Student's t with these degrees of freedom; null is normal

#: name: a sine curve
#: text: Each row has one feature $x$, uniform on $[0, 1]$, and the target $y = \sin(2 \pi x) + e$.
#:   The noise $e$ is independent of $x$, with mean 0 and standard deviation $\sigma$.
