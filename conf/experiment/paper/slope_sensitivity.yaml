# @package _global_
# How the learned slope moves with gain and dissipation, and each neuron's saliency (section 3.1.7).
defaults:
  - /model: peak_map_emulator
  - /system: lorenz
  - /data: peaks
  - _self_

study: torchres.experiments.paper.emulator.slope_sensitivity
# The one-step error that a pruned network may have.
tolerance: 0.005
trainer:
  max_epochs: 24
