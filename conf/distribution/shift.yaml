# Rows from a laboratory, for a model used in the field; a field_share comes from there.
_target_: simstudy.distributions.Shift

#: name: a shifted population
#: text: Of the $n$ rows, $\mathrm{round}(f n)$ come from the field and the others from the
#:   laboratory. The truth is taken in the field.
#: field_share: $f$
#: field: The field follows %%
#: laboratory: The laboratory follows %%
