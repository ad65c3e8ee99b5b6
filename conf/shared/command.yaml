# @package _global_
defaults: [hydra, _self_]
seed: 0
device: auto # cpu, cuda
precision: auto # fp32, bf16
compile: auto # true, false
