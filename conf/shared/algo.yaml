batch_size: 256
discount: 0.99
scale_observations: true # To mean 0 and deviation 1
actor_average: null # With a rate, the policy is the moving average of the actor's weights.
