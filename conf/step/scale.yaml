# Give each feature mean 0 and standard deviation 1.
scale:
  _target_: simstudy.learners.Scale
  # inside: false learns it once from all rows

#: name: standardisation
#: text: Each feature is given mean 0 and standard deviation 1.
