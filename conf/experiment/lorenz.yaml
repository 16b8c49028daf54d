# @package _global_
# Forecast the Lorenz system with a model that tunes itself, and measure how long it holds.
defaults:
  - /model: forecaster

study: torchres.experiments.forecasting.lorenz
data:
  samples: 10000
  step: 0.025
  # Measurement noise on the training rows, in standard deviations.
  noise: 0.0
test:
  starts: 100
  steps: 2000
  # Of the rollouts that are checked for divergence.
  long_steps: 10000
