# @package _global_
# The order at which each scheme's peaks converge, and step-doubling (Lemma 2).
defaults:
  - /system: lorenz
  - _self_

study: torchres.experiments.paper.schemes.convergence_orders
steps:
  euler: [1e-5, 2e-5, 4e-5, 8e-5, 1.6e-4]
  midpoint: [1e-4, 2e-4, 4e-4, 8e-4, 1.6e-3]
  rk4: [5e-4, 1e-3, 2e-3, 4e-3]
peaks: 4
transient: 10
tolerances: [1e-6, 1e-7, 1e-8, 1e-9, 1e-10]
