_target_: combo_u.settings.Strategy
fits_dynamics: true
