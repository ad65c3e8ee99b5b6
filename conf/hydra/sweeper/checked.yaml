_target_: hydra_plugins.offrl_sweeps.sweeper.CheckedSweeper
params: null
runs_per_gpu: 1 # With hydra/launcher=local
