# @package _global_
# MNGRC paper, Fig. 4: train on the neuron at 7.202 V alone, and forecast at 7.3 V and 7.8 V.
defaults:
  - /model: paper_forecaster
  - _self_

study: torchres.experiments.paper.forecasts.transfer
model:
  _target_: torchres.models.forecasting.Forecaster
  # V is one more input, taken once.
  drive_lags: [0]
data:
  train_volts: [7.202]
  test_volts: [7.202, 7.3, 7.8]
  dt: 0.01
  # In rows: those discarded first, those to train on, and those of each forecast.
  transient: 10000
  samples: 10000
  steps: 4000
  starts: 20
