# @package _global_
# The COMBO paper's locomotion table, on D4RL v2.
source: d4rl # Or generated
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      env: hopper,walker2d,halfcheetah
      dataset: ${source}/random,${source}/medium,${source}/medium-replay,${source}/medium-expert
      row: combo,cql,bc
      seed: range(5)
