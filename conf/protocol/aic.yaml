# Akaike's criterion. It chooses, as an inner, and estimates no loss.
aic:
  _target_: simstudy.protocols.AIC

#: name: Akaike's criterion
#: text: The criterion is $-2 \log L + 2 d$, for a fit with the likelihood $L$ and $d$ degrees of
#:   freedom [@akaike1974].
