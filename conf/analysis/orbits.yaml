# @package _global_
# Fixed points and periodic orbits, with their eigenvalues and multipliers.
defaults:
  - /subject@_global_

study: torchres.experiments.stability.orbits
longest: 4
