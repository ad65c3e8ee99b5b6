size: null # At most this many rows: whole episodes at random, with the last one cut
seed: 0 # Picks those episodes, and seeds generated data
clip_actions: false # Clip actions that were logged outside their bounds, where the default is to refuse them
timeouts: auto # `ignore` timeout flags that fall inside episodes, or `keep` them
