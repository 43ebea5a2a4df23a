# The mean or the vote of the k nearest rows. Ties go to the earlier row and the lower class.
_target_: simstudy.learners.KNN

#: name: nearest neighbours
#: text: The prediction is the mean or the vote of the $k$ training rows that are nearest in
#:   Euclidean distance [@cover1967]. Ties go to the earlier row and to the lower class.
#: k: $k$
