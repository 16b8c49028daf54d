# @package _global_
# The smooth MRNN's mean activity in its periodic, quasi-periodic and chaotic regimes (Fig. 5).
defaults:
  - /system: smooth_mrnn
  - _self_

study: torchres.experiments.paper.binary_network.mean_activity
cases:
  - { gain: 1.25, dissipation: 0.25 }
  - { gain: 1.0, dissipation: 0.4 }
  - { gain: 1.6, dissipation: 0.4 }
steps: 300
transient: 5000
