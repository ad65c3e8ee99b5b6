defaults: [/shared/sharing@_here_, _self_]
name: uds
reward: lowest
lowest: ${oc.select:presets.lowest,null} # By default, the smaller of 0 and the lowest labelled reward
