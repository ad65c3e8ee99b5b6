defaults: [/shared/dataset@_here_, _self_]
_target_: offrl.data.settings.GeneratedDataset
family: generated
