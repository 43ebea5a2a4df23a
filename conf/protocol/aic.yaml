# Akaike's criterion. It chooses, as an inner, and estimates no loss.
aic:
  _target_: simstudy.protocols.AIC
