defaults: [uwac, _self_]
name: uwac_plus
hidden: [256, 256]
actor_lr: 1e-3
critic_lr: 1e-3
tau: 0.01
layer_norm: true
bound_target: true
actor_average: 0.001
dropout: 0.0
spectral_norm: false
uncertainty: distillation
weight: {relative: true}
constraint: cloning
cloning: 0.02
backup_steps: 5
target_samples: 1
min_share: 1.0
warmup: 0
