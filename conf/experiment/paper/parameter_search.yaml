# @package _global_
# The coarse-to-fine search for the binary MRNN's constants (Algorithm 3).
defaults:
  - /model: mrnn
  - /data: pump
  - _self_

study: torchres.experiments.paper.binary_network.search_parameters
data:
  free_steps: 8000
  window: 500
ranges:
  activator_decay: [0, 1]
  activator_gain: [0, 1]
  activator_supply: [0, 1]
  depressant_decay: [0, 1]
  depressant_gain: [0, 1]
  depressant_supply: [0, 1]
  forgetting: [1e-4, 1e-1]
  learning_rate: [1e-3, 1]
levels: 3
rounds: 2
# The terms of the objective J, with their weights.
balance:
  potential_variance: 1
  efficacy_variance: 1
  weight_drift: 1
efficacy_tolerance: 0.1
separation: 0.1
