# @package _global_
defaults:
  - override /algo: combo_plus
  - override /reward_strategy: best_episodes
