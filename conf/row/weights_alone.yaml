# @package _global_
defaults:
  - override /algo: uwac
algo: {name: weights_alone, spectral_norm: false}
