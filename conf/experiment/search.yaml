# @package _global_
# Bayesian search over order, strides and ridge for your own table, then the fit of `forecast`.
defaults:
  - forecast
  - _self_

study: torchres.experiments.forecasting.search

model:
  delays: 2

# A setting that is given under `model` is held fixed.
search:
  trials: 60
  orders: [1, 5]
  longest_stride: 4
  ridges: [1.0e-12, 1.0e+2]
  # An Optuna storage, such as sqlite:///search.db, lets runs share their trials, or go on from them.
  storage: null
