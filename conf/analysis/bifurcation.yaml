# @package _global_
# Peaks, exponents and Hopf points along one parameter; for a forecaster, its drive.
defaults:
  - /subject@_global_

study: torchres.experiments.stability.bifurcation
parameter: null
limits: null
points: 400
hopf: true
duration: null
transient: null
dt: null
