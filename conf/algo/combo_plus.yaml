# COMBO with one set of values for every task. With unlabelled rows, use reward_strategy=best_episodes.
defaults: [combo, _self_]
name: combo_plus
cloning: 0.2
actor_average: 0.0003
backup_steps: 5
layer_norm: true
bound_target: true
beta: 2.0
real_share: 0.5
rho: all
rollout: {length: 10, actions: actor, starts: 10000}
# Smaller and quicker, for runs of 50,000 updates
hidden: [256, 256]
penalty: {samples: 3}
actor_lr: 3e-4
critic_lr: 1e-3
tau: 0.01
entropy_weight: 0.1
entropy_lr: 3e-4
