# @package _global_
# Hydra itself writes nothing: a directory is written only by the process that holds its lock.
hydra:
  run:
    dir: .
  output_subdir: null
  job:
    chdir: false
