defaults: [reward_prediction, _self_]
name: pessimistic
push_down: true
