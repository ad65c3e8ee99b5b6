defaults: [/shared/sharing@_here_, _self_]
name: oracle
reward: "true"
