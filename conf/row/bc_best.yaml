# @package _global_
defaults:
  - override /algo: bc
  - override /reward_strategy: best_episodes
