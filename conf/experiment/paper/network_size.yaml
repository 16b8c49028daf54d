# @package _global_
# How many neurons the emulator needs (Algorithm 5, Fig. 2).
defaults:
  - /model: peak_map_emulator
  - /system: lorenz
  - _self_

study: torchres.experiments.paper.emulator.select_size
sizes: [8, 16, 24, 32, 48, 64, 80, 100, 128, 256]
count: 20_000
free_steps: 20_000
tolerances:
  one_step_error: 0.005
  exponent_error: 0.01
  wasserstein_distance: 0.08
  hausdorff_distance: 1.0
  gains_not_chaotic: 0.5 # the share of gains within 5% of the learned one
penalty: 1e-7 # for each weight
