defaults: [/shared/algo@_here_, _self_]
_target_: offrl.settings.BCSettings
name: bc
hidden: [256, 256]
actor_lr: 3e-4
