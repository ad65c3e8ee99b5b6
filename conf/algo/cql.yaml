defaults: [/shared/critics@_here_, _self_]
_target_: combo_u.settings.CQLSettings
name: cql
hidden: [256, 256, 256]
actor_lr: 1e-4
entropy_lr: 1e-4
entropy_weight: 1.0 # At the start
beta: 5.0 # The weight of the conservative penalty
penalty:
  form: softmax # Push down a soft maximum over actions, or as the poster writes it the `mean` Q of the rows.
  samples: 10 # From each of three proposals
  temperature: 1.0
  gradient: drawn # From one candidate drawn from the softmax, which is unbiased. Or `exact`, from all of them.
  balanced: true # When unlabelled rows are not pushed up, push the labelled ones no harder for it.
