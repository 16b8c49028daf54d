# @package _global_
# The peaks and the largest exponent of the Lorenz system as each scheme's step grows.
defaults:
  - /system: lorenz
  - _self_

study: torchres.experiments.paper.schemes.step_sweep
schemes: [euler, midpoint, rk4]
steps: [1e-3, 0.2]
points: 40
peaks: 300
duration: 2000
