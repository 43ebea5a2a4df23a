# A new map of smooth random fields for each sample; the features include the coordinates.
_target_: simstudy.distributions.SpatialField
# range: places d apart correlate by exp(-(d / range)^2), on the unit square
# signal: the sd of what the covariates explain
# unexplained: the sd of the field that no feature shows
# region: of the truth; or new, the square to the east
