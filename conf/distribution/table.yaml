# Draw n rows of data, a file or a DataFrame, and take the truth from the rows not drawn.
_target_: simstudy.distributions.FromTable

#: name: a table of data
#: text: A table serves as the population. Each sample is drawn from it without replacement, and the
#:   truth is taken on rows that were not drawn. Missing features, if any, get the mean of the
#:   training rows.
#: data: The table is %.
#: target: The target is its column %.
#: groups: The column % gives each row's group. Unless rows are drawn by time, whole groups are
#:   drawn, and the truth is taken on the others.
#: time: By the column %, each sample is a random window of consecutive rows, and the truth is taken
#:   on the times that follow: as many as the horizon, or else a fifth as many as the window has.
#: encoding=utf-8:
