defaults: [/shared/dataset@_here_, _self_]
_target_: offrl.data.settings.D4RLDataset
family: d4rl
version: ${oc.select:presets.d4rl_version.${env.name},v2}
url: http://rail.eecs.berkeley.edu/datasets/offline_rl
clip_actions: true # As its simulators do
