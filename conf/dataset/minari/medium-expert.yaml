# Minari has no such set. Choosing it gives an error that names those it has.
defaults: [/shared/minari@_here_, _self_]
kind: medium-expert
