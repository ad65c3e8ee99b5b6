defaults:
  - shared/command
  - shared/presets
  - shared/reward_model@reward_model
  - algo: uwac
  - env: gym
  - dataset: null
  - dataset@unlabelled: null
  - dataset@unlabelled2: null
  - dataset@unlabelled3: null
  - reward_strategy: null
  - _self_
  - experiment: null
  - row: null
  - length: null
  - seeds: null
  - override hydra/hydra_logging: console
  - override hydra/job_logging: console
  - override hydra/sweeper: checked

train:
  steps: 1000000
eval:
  every: 10000
  episodes: 10
  last: 0.1 # The share of the run, at its end, whose evaluations are averaged into the score
log:
  every: 1000
checkpoint:
  every: 10000
threads: 1 # CPU threads for one run. The count changes rounding, so it is the same alone and in a sweep.
wandb:
  mode: auto # Online when logged in, else offline. Or online, offline, disabled.
  project: offrl
  entity: null
  group: null # By default, one group for the seeds of each setting
  tags: []
runs_root: runs
run_dir: null # By default a path under runs_root that follows from the settings
report: false # After a sweep, write the tables and figures of runs_root
dry_run: false # List the jobs and their directories, and run none

hydra:
  sweep:
    dir: ${runs_root}/.sweeps/${now:%Y-%m-%d-%H%M%S-%f} # The frozen settings of each job, and SLURM's logs
    subdir: .
  help:
    app_name: offrl-train
    template: |
      Trains an offline RL agent. For example:

        offrl-train experiment=demo
        offrl-train algo=uwac env=door dataset=minari/human
        offrl-train algo=cql env=none dataset=file dataset.path=log.csv reward_strategy=pessimistic
        offrl-train -m algo=uwac,bear env=hopper dataset=d4rl/medium 'seed=range(5)' hydra/launcher=local

      Choose from these groups with group=option:

      $APP_CONFIG_GROUPS
      Set any key with key=value. To see every key of a choice, add `--cfg job --resolve` to its command.
