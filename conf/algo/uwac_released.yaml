# The defaults of apple/ml-uwac, where they differ from the paper.
defaults: [uwac, _self_]
name: uwac_released
weight: {form: exponential, beta: 0.5, squared: true, variance: largest}
target_actor: false
mmd: {kernel: gaussian, samples: 4}
