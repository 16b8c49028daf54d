# @package _global_
# The binary MRNN with a negative threshold, jittered constants or fast weights (Table 1).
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
  unchanged: {}
  negative_threshold: { threshold: -0.1 }
  jittered_by_20_percent: { jitter: 0.2 }
  fast_weights: { forgetting: 0.1, learning_rate: 10 }
