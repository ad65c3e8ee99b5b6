# Algorithm 1 of the paper. What the paper leaves open comes from the authors' code.
defaults: [/shared/critics@_here_, _self_]
_target_: uwac.settings.UWACSettings
name: uwac
hidden: [256, 256]
actor_lr: 1e-4
dropout: 0.1
spectral_norm: true
uncertainty: closed_form # monte_carlo, ensemble, distillation
passes: 100 # For monte_carlo
members: 5 # For ensemble: networks in each of the two critics
weight:
  form: inverse # beta / variance. Or exponential: exp(-beta variance). Or none.
  beta: 0.8
  cap: 1.5
  squared: false # The critic's loss is w error^2, or if true (w error)^2.
  relative: false # Divide the variance by the batch's median first.
  variance: chosen # At the best of the target's actions, or the `largest` over them
target_samples: 10
target_actor: true
min_share: 0.75 # Of the smaller critic in the target
warmup: ${oc.select:presets.warmup,40000} # Updates in which the actor sees only its constraint
constraint: mmd # Or cloning: a deterministic actor, held by `cloning` alone, with no VAE and no multiplier
target_noise: 0.2 # For constraint=cloning: the deviation of the noise on the target's actions
act_samples: 100 # For constraint=mmd: the policy takes the best of this many.
mmd:
  kernel: ${oc.select:presets.mmd_kernel.${env.name},gaussian}
  sigma: 20.0
  threshold: 0.07
  samples: 10
multiplier:
  lr: 1e-3
  log_start: 0.0
  log_min: -5.0
  log_max: 10.0
vae:
  hidden: [750, 750]
  lr: 3e-4
  kl_weight: 0.5
  latent_clip: 0.5
