# A survey at a few sites, drawn anew for each sample. The sites are the rows' groups.
_target_: simstudy.distributions.Clustered
