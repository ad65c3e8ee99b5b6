# The values after the commas are HalfCheetah's, and serve every task that shared/presets.yaml does not name.
defaults:
  - cql
  - /shared/fitting@dynamics
  - /shared/fitting@termination
  - _self_
_target_: combo_u.settings.COMBOSettings
name: combo
actor_lr: ${oc.select:presets.combo.${env.name}.actor_lr,1e-4}
critic_lr: ${oc.select:presets.combo.${env.name}.critic_lr,3e-4}
beta: ${oc.select:presets.combo.${env.name}.beta.${presets.kind},0.5}
real_share: ${oc.select:presets.combo.${env.name}.real_share.${presets.kind},0.5} # The paper's f
rho: ${oc.select:presets.combo.${env.name}.rho,all} # Push down at `all` states of a batch, or at its `model` states.
rollout:
  every: 1000
  starts: 50000
  length: ${oc.select:presets.combo.${env.name}.rollout_length,5}
  actions: ${oc.select:presets.combo.${env.name}.rollout_actions,actor}
  rounds: 5 # Kept in the buffer
dynamics:
  hidden: [200, 200, 200, 200]
  members: 7
  keep: 5
termination: # Fitted only for a task with no known rule
  hidden: [128, 128]
  members: 3
  keep: 2
reward_model: ${reward_model}
