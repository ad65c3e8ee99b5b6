defaults: [/shared/algo@_here_, _self_]
critic_lr: 3e-4
tau: 0.005
layer_norm: false # In the critics
# Back up only values that the rewards allow. It is on for reward_strategy=pessimistic.
bound_target: ${oc.select:reward_strategy.push_down,false}
cloning: 0.0 # The weight of the actor's squared distance from the data's actions, as a share of the mean |Q|
backup_steps: 1 # Logged steps that a target adds up before it takes the critics' value
