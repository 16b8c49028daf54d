# @package _global_
# A ring of coupled Lorenz cells under Euler's, the centroid and the RK4 scheme (Algorithm 2).
defaults:
  - /system: lorenz
  - _self_

study: torchres.experiments.paper.schemes.lattice
cells: 16
coupling: 0.5
schemes: [euler, midpoint, rk4]
step: 0.005
duration: 30
transient: 10
