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

hydra:
  help:
    app_name: offrl-evaluate
    template: |
      Scores a finished run again. For example:

        offrl-evaluate run_dir=runs/... eval.episodes=100 video=true
        offrl-evaluate run_dir=runs/... uncertainty=true

      Set any of these with key=value:

      $CONFIG
