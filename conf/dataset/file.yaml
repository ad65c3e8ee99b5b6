defaults: [/shared/dataset@_here_, _self_]
_target_: offrl.data.settings.FileDataset
path: ???
decimal: point # Or comma, for a CSV that writes 1,5
columns: # The file's own names, where they are not the usual ones. `false` says that it has no such field.
  observation: null # A name, the stem of numbered columns, or a list of either
  action: null
  next_observation: null
  reward: null
  terminated: null
  truncated: null
  episode: null
