defaults: [/shared/d4rl@_here_, _self_]
kind: medium-expert
