# @package _global_
defaults:
  - override /algo: bear
algo: {name: spectral_norm_alone, spectral_norm: true}
