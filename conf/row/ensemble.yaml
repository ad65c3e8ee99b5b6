# @package _global_
defaults:
  - override /algo: uwac
algo: {name: ensemble, uncertainty: ensemble}
