# @package _global_
defaults:
  - override /algo: combo
  - override /reward_strategy: best_episodes
