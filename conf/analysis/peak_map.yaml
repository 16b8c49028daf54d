# @package _global_
# Each peak against the one before, with the cycles of that map and the regime.
defaults:
  - /subject@_global_

study: torchres.experiments.stability.peak_map
count: 5000
longest: 2
prominence: null
transient: null
dt: null
