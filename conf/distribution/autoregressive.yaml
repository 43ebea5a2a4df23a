# One series: the features are its last lags values, and the target is the next.
_target_: simstudy.distributions.Autoregressive
# coefficients: null is [0.5], unless an order or a moving average is given
# lags: null is the number of coefficients
# order: above 0, each series draws so many coefficients of its own
# ma_order: the same for the moving average
# season: the amplitude of a sine
# drift: added to the level at every step
# horizon: with drift or a unit root, the truth is over so many further rows
