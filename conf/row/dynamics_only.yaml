# @package _global_
defaults:
  - override /algo: combo
  - override /reward_strategy: dynamics_only
