# A new map of smooth random fields for each sample; the features include the coordinates.
_target_: simstudy.distributions.SpatialField
# range: places d apart correlate by exp(-(d / range)^2), on the unit square
# signal: the sd of what the covariates explain
# unexplained: the sd of the field that no feature shows
# region: of the truth; or new, the square to the east

#: name: a spatial random field
#: text: Each sample has a new map of independent standard Gaussian fields $c_1, \ldots, c_q$ and
#:   $u$, in each of which places at a distance $d$ correlate by $\exp(-(d / r)^2)$. The target is
#:   $y = s \sum_j c_j / \sqrt{q} + \tau u + e$, with independent $e \sim N(0, \sigma^2)$. The
#:   features are the two coordinates and $c_1, \ldots, c_q$.
#: range: $r$
#: covariates: $q$
#: signal: $s$
#: unexplained: $\tau$
#: sampling=uniform: The rows lie uniformly on the unit square.
#: sampling=clustered: The rows are divided evenly among {clusters} discs of radius
#:   {cluster_radius}, which are their groups. They lie uniformly in their disc, and the discs
#:   uniformly inside the unit square.
#: clusters:
#: cluster_radius:
#: region=same: The truth is taken over the whole square.
#: region=new: The truth is taken over the adjoining square, to the east.
