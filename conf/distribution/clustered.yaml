# A survey at a few sites, drawn anew for each sample. The sites are the rows' groups.
_target_: simstudy.distributions.Clustered

#: name: rows clustered in sites
#: text: The rows are divided as evenly as possible among $G$ sites, which are their groups and are
#:   new in each sample. Each random draw behind a row is the quantile of its own law at
#:   $\Phi(\sqrt{\tau} u + \sqrt{1 - \tau} v)$, where $u$ belongs to the site and $v$ to the row,
#:   and both are standard normal. The truth is taken on independent rows.
#: sites: $G$
#: similarity: $\tau$
#: field: Each row by itself follows %%
