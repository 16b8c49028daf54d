# @package _global_
# MNGRC paper, Table A1: one stride against two, on Lorenz and on the neuron at 7.9 V.
defaults:
  - /model: paper_forecaster
  - /system@data.systems.lorenz.system: lorenz
  - /system@data.systems.neuron.system: neuron
  - _self_

study: torchres.experiments.paper.forecasts.reservoirs
model:
  order: 3
variants:
  ngrc: {strides: [1]}
  mngrc: {strides: [1, 2]}
data:
  samples: 5000
  starts: 20
  systems:
    # The paper gives no step for Lorenz.
    lorenz: {dt: 0.025, transient: 10000, test_samples: 5000, steps: 1000}
    neuron: {dt: 0.01, transient: 3000, test_samples: 10000, steps: 2500, system: {voltage: 7.9}}
