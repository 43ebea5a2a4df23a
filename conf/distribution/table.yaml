# Draw n rows of data, a file or a DataFrame, and take the truth from the rows not drawn.
_target_: simstudy.distributions.FromTable
