# @package _global_
seed: 0
device: auto # cpu, cuda
precision: auto # fp32, bf16
compile: auto # true, false

# Hydra itself writes nothing: a directory is written only by the process that holds its lock.
hydra:
  run:
    dir: .
  output_subdir: null
  job:
    chdir: false
