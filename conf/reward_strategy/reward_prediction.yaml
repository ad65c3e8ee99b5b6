defaults: [/shared/sharing@_here_, _self_]
name: reward_prediction
reward: predicted
reward_model: ${reward_model}
