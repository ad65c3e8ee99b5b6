# @package _global_
defaults:
  - override /algo: uwac
algo: {name: dropout_alone, spectral_norm: false, weight: {form: none}}
