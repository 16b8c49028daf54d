# @package _global_
# The binary MRNN without its delay, its normalisation or its forgetting, over ten seeds.
defaults:
  - /model: mrnn
  - /data: pump
  - _self_

study: torchres.experiments.paper.binary_network.compare_variants
model:
  leak: [1.0, 0.7, 0.5, 0.3, 0.6, 0.05]
  inhibition: [1.5, 1.0, 1.0, 1.0, 0.3, 1.0]
seeds: 10
variants:
  full: {}
  no_delay: { delays: [0] }
  no_normalisation: { normalise: false }
  no_forgetting: { forgetting: 0 }
  classical_hebb: { delays: [0], normalise: false, forgetting: 0 }
  delays_1_and_2: { delays: [1, 2] }
  original: { normalise: false, learning_rate: 0, forgetting: 0, random_weights: 0.1 }
