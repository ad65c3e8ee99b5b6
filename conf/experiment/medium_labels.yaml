# @package _global_
# Where cloning falls short: 10,000 labelled medium rows, and 200,000 unlabelled ones of which half are an expert's.
defaults:
  - override /reward_strategy: labelled_only # For the row bc
dataset: {size: 10000}
unlabelled: {size: 200000}
source: generated # Or d4rl
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      env: walker2d,hopper
      dataset: ${source}/medium
      dataset@unlabelled: ${source}/medium-expert
      row: combo_plus,labelled_only,bc,bc_all,bc_best
      seed: range(5)
