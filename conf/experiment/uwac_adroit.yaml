# @package _global_
# The UWAC paper's Adroit table, on D4RL v1.
source: d4rl # Or minari
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      env: door,pen,hammer,relocate
      dataset: ${source}/human,${source}/cloned,${source}/expert
      row: uwac,bear,bc
      seed: range(5)
