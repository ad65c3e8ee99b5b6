defaults: [/shared/generated@_here_, _self_]
kind: expert
