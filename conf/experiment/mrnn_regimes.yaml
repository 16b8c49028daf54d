# @package _global_
# The binary MRNN's regimes: activity, weights, periods, lifetime, blocks, entropy, the alpha-beta map.
defaults:
  - /model: mrnn
  - /data: pump
  - /data@regime_map.pump: pump
  - _self_

study: torchres.experiments.networks.regimes
model:
  leak: [0.2, 1.0, 0.7, 0.5, 0.3, 0.6, 0.05]
  inhibition: [4.0, 1.5, 1.0, 1.0, 1.0, 0.3, 1.0]
data:
  free_steps: 1_000_000
  window: 20_000
regime_map:
  points: 20 # along each axis; 0 leaves the map out
  leak: [0.05, 1.0]
  inhibition: [0.2, 4.0]
trainer:
  max_epochs: 25
