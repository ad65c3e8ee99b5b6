# @package presets
# Settings by task, which the groups look up. An override on the command line wins over them.
d4rl_version: {door: v1, hammer: v1, pen: v1, relocate: v1}
kind: ${oc.select:dataset.kind,none}

# BEAR's author advises the Laplacian kernel for these two.
mmd_kernel: {hopper: laplacian, walker2d: laplacian}

# The COMBO paper's appendix. It has none for expert data, which takes medium-expert's.
combo:
  hopper:
    rollout_actions: uniform
    rho: model
    beta: {medium: 5.0, medium-expert: 5.0, expert: 5.0}
  walker2d:
    rollout_length: 1
    critic_lr: 1e-4
    actor_lr: 1e-5
    beta: {medium: 5.0, medium-expert: 5.0, expert: 5.0}
    real_share: {medium: 0.8, medium-expert: 0.8, expert: 0.8}
