# @package _global_
# Walker2d learns to run forward from 10,000 labelled rows. Two unlabelled sources come from the same body: one
# policy was trained to run backward, and the other acts at random.
defaults:
  - override /algo: combo
  - override /env: walker2d
  - override /dataset: generated/expert
  - override /dataset@unlabelled: generated/backward
  - override /dataset@unlabelled2: generated/random
  - override /reward_strategy: dynamics_only
dataset: {size: 10000}
unlabelled: {size: 200000}
unlabelled2: {size: 200000}
