# @package _global_
# UWAC with one part changed at a time: dropout without weights, spectral norm alone, an ensemble in place of dropout.
source: generated # Or d4rl
runs_root: runs/uwac_ablations
report: true
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      env: hopper,walker2d
      dataset: ${source}/medium
      row: uwac,no_weights,spectral_norm_alone,ensemble,bear
      seed: range(5)
