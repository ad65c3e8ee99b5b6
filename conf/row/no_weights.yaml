# @package _global_
defaults:
  - override /algo: uwac
algo: {name: no_weights, weight: {form: none}}
