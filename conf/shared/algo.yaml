batch_size: 256
discount: 0.99
scale_observations: true # To mean 0 and deviation 1
