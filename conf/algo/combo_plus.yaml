defaults: [combo, _self_]
name: combo_plus
hidden: [256, 256]
actor_lr: 3e-4
critic_lr: 1e-3
tau: 0.01
entropy_weight: 0.1
entropy_lr: 3e-4
layer_norm: true
bound_target: true
actor_average: 0.001
cloning: 0.5
beta: 0.5
real_share: 0.5
backup_steps: 5
rho: all
penalty: {samples: 3}
rollout: {length: 5, actions: actor, starts: 10000}
