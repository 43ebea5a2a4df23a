# The mean or the vote of the k nearest rows. Ties go to the earlier row and the lower class.
_target_: simstudy.learners.KNN
