# Schwarz's criterion. It chooses, as an inner, and estimates no loss.
bic:
  _target_: simstudy.protocols.BIC

#: name: Schwarz's criterion
#: text: The criterion is $-2 \log L + d \log n$, for a fit with the likelihood $L$ and $d$ degrees
#:   of freedom [@schwarz1978].
