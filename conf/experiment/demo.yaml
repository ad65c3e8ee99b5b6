# @package _global_
# UWAC in a few minutes on a CPU. These settings suit a short run, and are not the paper's.
defaults:
  - override /algo: uwac
  - override /env: walker2d
  - override /dataset: generated/expert
dataset: {size: 100000}
algo:
  actor_lr: 3e-4
  warmup: 2000
  weight: {relative: true}
  mmd: {threshold: 0.05, samples: 4}
  multiplier: {log_start: 4.0}
  vae: {hidden: [256, 256], lr: 5e-4}
train: {steps: 20000}
eval: {every: 2000, last: 0.5}
log: {every: 250}
wandb: {mode: offline}
