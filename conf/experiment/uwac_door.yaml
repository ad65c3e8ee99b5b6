# @package _global_
# Return beside Q-target on narrow data, as in the UWAC paper's Figure 6: 25 human demonstrations of opening a door.
defaults:
  - override /env: door
source: minari # Or d4rl
runs_root: runs/uwac_door
report: true
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      dataset: ${source}/human
      row: uwac,bear,uwac_plus,bc
      seed: range(5)
