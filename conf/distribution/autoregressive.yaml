# One series: the features are its last lags values, and the target is the next.
_target_: simstudy.distributions.Autoregressive
# coefficients: null is [0.5], unless an order or a moving average is given
# lags: null is the number of coefficients
# order: above 0, each series draws so many coefficients of its own
# ma_order: the same for the moving average
# season: the amplitude of a sine
# drift: added to the level at every step
# horizon: with drift or a unit root, the truth is over so many further rows

#: name: an autoregressive series
#: text: Each sample is one series $y_t = z_t + A \sin(2 \pi t / T) + \delta t$, where
#:   $z_t = \sum_i \phi_i z_{t-i} + e_t + \sum_j \theta_j e_{t-j}$ and the $e_t$ are independent
#:   $N(0, \sigma^2)$. It starts in its stationary law, or at 0 if it has a unit root. Row
#:   $t = 0, \ldots, n - 1$ has the features $y_{t-1}, \ldots, y_{t-L}$ and the target $y_t$. The
#:   truth is the expected one-step loss, averaged over the season; with drift or a unit root, it is
#:   that over the $h$ rows that follow the sample. Coefficients that are not stated are 0, but if
#:   none is stated or drawn then $\phi_1 = 0.5$.
#: coefficients: $\phi$
#: moving_average: $\theta$
#: lags: $L$
#: lags=null: $L$ is the number of coefficients $\phi_i$, and at least 1.
#: season: $A$
#: period: $T$
#: drift: $\delta$
#: horizon: $h$
#: order=0:
#: ma_order=0:
#: order: Each series draws its own $\phi$: the polynomial $1 - \sum_i \phi_i B^i$ has % real roots,
#:   each of either sign and of a size uniform on $[1.1, 5]$.
#: ma_order: Each series draws its own $\theta$: the polynomial $1 + \sum_j \theta_j B^j$ has % real
#:   roots, each of either sign and of a size uniform on $[1.1, 5]$.
