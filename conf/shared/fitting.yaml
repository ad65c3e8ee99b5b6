lr: 1e-3
batch_size: 256
labelled_share: 0.5 # Of a batch and of the held-out error, at least, when the model is also fitted on unlabelled rows
holdout: 0.1 # The share of each source held out, and at most 2,000 rows
check_every: 1000 # The held-out error is checked after each pass over the rows, or this many updates if that is sooner.
patience: 5 # Stop after this many checks in which the kept members have not improved by 1%.
max_updates: ${oc.select:presets.fit_updates,100000}
seed: null # By default the run's. A number lets all seeds share one fit.
