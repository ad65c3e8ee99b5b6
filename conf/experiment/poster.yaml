# @package _global_
# The COMBOU poster's table, on D4RL v2: 10,000 labelled expert rows and 1M unlabelled random ones.
defaults:
  - override /reward_strategy: labelled_only # For the row bc
dataset: {size: 10000}
presets:
  lowest: 0.0 # The poster gives unlabelled rows exactly 0 under uds.
  labelled_share: 0.85 # The poster leaves it open. See docs/results.md.
source: d4rl # Or generated
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      env: walker2d,hopper
      dataset: ${source}/expert
      dataset@unlabelled: ${source}/random
      row: labelled_only,reward_prediction,dynamics_only,uds,pessimistic,cds_uds,combo_plus,bc
      seed: range(5)
