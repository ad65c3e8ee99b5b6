name: ???
id: null # A Gymnasium id, for env=gym. `module:id` imports the module first.
kwargs: {} # For the simulator's constructor: +env.kwargs.gravity=-5
simulator: auto # The one that made the data. Or d4rl, v4, v5 (locomotion); d4rl, v1 (Adroit).
time_limit: null # Steps in an episode. By default, the simulator's.
action_low: null # A number or a list. By default the simulator's bounds, or with env=none the data's range.
action_high: null
reference: null # [return that scores 0, return that scores 100]. By default the dataset's or D4RL's.
holdout: 0.1 # With env=none, the share of rows kept out of training to measure errors on.
