# @package _global_
# The regime, period and largest exponent over two parameters.
defaults:
  - /subject@_global_

study: torchres.experiments.stability.regime_map
parameter: null
limits: null
second_parameter: null
second_limits: null
points: 48
duration: null
transient: null
dt: null
