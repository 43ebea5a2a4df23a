# Mean loss + penalty (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2), intercept unpenalised.
_target_: simstudy.learners.Lasso
# penalty: scikit-learn's alpha
# l1_ratio: below 1 it is the elastic net

#: name: the lasso
#: text: The model $a + w^\top x$ minimises the mean loss plus
#:   $\lambda (\alpha \|w\|_1 + (1 - \alpha) \|w\|_2^2 / 2)$, where the loss is half the squared
#:   error or, for classes, the log loss [@tibshirani1996; @zou2005].
#: l1_ratio: $\alpha$
