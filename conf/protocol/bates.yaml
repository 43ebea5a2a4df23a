# The interval of Bates, Hastie and Tibshirani: inner folds measure how far off CV tends to be.
bates:
  _target_: simstudy.protocols.Bates

#: name: the nested cross-validation interval
#: text: In each of $R$ repeats, the loss on each of $k$ folds is compared with a cross-validation
#:   over the other $k - 1$. That gives the mean squared error of cross-validation, and a normal
#:   interval around a bias-corrected estimate [@bates2024].
#: repeats: $R$
