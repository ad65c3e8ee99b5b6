defaults: [/shared/strategy@_here_, _self_]
name: dynamics_only
reward: null
