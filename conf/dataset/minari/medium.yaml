defaults: [/shared/minari@_here_, _self_]
kind: medium
