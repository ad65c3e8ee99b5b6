defaults:
  - shared/hydra
  - _self_
  - override hydra/job_logging: console

run_dir: ??? # A finished run
eval:
  episodes: 100
seed: 0
video: false # Also record an episode as video.mp4
uncertainty: false # Also set the uncertainty of logged actions against that of random ones, in uncertainty.png
