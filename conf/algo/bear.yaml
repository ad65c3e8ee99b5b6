defaults: [uwac, _self_]
name: bear
dropout: 0.0
spectral_norm: false
weight: {form: none}
