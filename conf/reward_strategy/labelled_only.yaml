defaults: [/shared/strategy@_here_, _self_]
name: labelled_only
fits_dynamics: false
reward: null
