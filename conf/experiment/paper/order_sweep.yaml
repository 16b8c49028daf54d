# @package _global_
# MNGRC paper, Fig. 12: the error and the cost of a forecast of the chaotic neuron, by order.
defaults:
  - /model: paper_forecaster
  - /system: neuron
  - _self_

study: torchres.experiments.paper.forecasts.order_sweep
# The paper goes on to 14, which has 76,840 features.
orders: [1, 2, 3, 4, 5, 6, 7, 8]
data:
  dt: 0.01
  transient: 10000
  samples: 10000
  test_samples: 10000
  steps: 1000
  starts: 20
