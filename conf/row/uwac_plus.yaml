# @package _global_
defaults:
  - override /algo: uwac_plus
