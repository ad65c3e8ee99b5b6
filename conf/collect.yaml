defaults:
  - shared/command
  - env: gym
  - _self_
  - override hydra/job_logging: console

# Training. The same command resumes, and a larger `steps` goes on.
steps: 300000 # Updates. Each comes with one step of every simulator.
snapshot_every: 2500
episodes: 5 # To score each snapshot
dir: behaviour/${env.name}-seed${seed}

# The dataset, written under MINARI_DATASETS_PATH.
dataset_id: null # Such as mine/hopper/expert-v0. With none, only the policy is trained.
policy: null # A snapshot's path, or `random`. With none, a policy is trained and its best snapshot used.
rows: 100000 # At least this many, in whole episodes

sac:
  hidden: [256, 256]
  batch_size: 256
  learning_rate: 6e-4
  entropy_weight: 0.2 # At the start
  discount: 0.99
  tau: 0.01
  lookahead: 3 # Steps of real reward in each target
  envs: 8
  random_steps: 10000
  memory: 500000

hydra:
  help:
    app_name: offrl-collect
    template: |
      Trains a behaviour policy, and writes a Minari dataset with it. For example:

        offrl-collect env=gym env.id=Pendulum-v1 steps=10000 dataset_id=mine/pendulum-v0
        offrl-collect env=hopper policy=random rows=10000 dataset_id=mine/hopper/random-v0

      Set any of these with key=value:

      $CONFIG
