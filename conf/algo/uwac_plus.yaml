# UWAC with a distilled uncertainty and a cloning term in place of the VAE, with one set of values for every task.
defaults: [uwac, _self_]
name: uwac_plus
uncertainty: distillation
dropout: 0.0
spectral_norm: false
weight: {relative: true}
constraint: cloning
cloning: 0.02
actor_average: 0.001
backup_steps: 5
layer_norm: true
bound_target: true
target_samples: 1
min_share: 1.0
warmup: 0
# Quicker, for runs of 50,000 updates
actor_lr: 1e-3
critic_lr: 1e-3
tau: 0.01
