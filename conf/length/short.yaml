# @package _global_
# A twentieth of the papers' length, with a warm-up and model fits to match.
train: {steps: 50000}
eval: {every: 2500, last: 0.2}
presets: {warmup: 5000, fit_updates: 15000}
