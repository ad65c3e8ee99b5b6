defaults: [/shared/dataset@_here_, _self_]
_target_: offrl.data.settings.MinariDataset
family: minari
clip_actions: true # As its simulators do
