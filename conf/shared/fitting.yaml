lr: 1e-3
batch_size: 256
labelled_share: 0.5 # Of a batch and of the held-out error, when the model is also fitted on unlabelled rows
holdout: 0.1 # The share of each source held out, and at most 2,000 rows
check_every: 500 # Updates between looks at the held-out error
patience: 5 # Stop after this many looks in which no member improved by 1%.
max_updates: 100000
seed: null # By default the run's. A number lets all seeds share one fit.
