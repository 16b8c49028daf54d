# @package _global_
# Lyapunov exponents and dimension of a system or a model; the largest exponent of a series.
defaults:
  - /subject@_global_

study: torchres.experiments.stability.lyapunov
count: null
duration: null
transient: null
dt: null
