# @package _global_
# Estimate some columns of your table (data.path, data.targets) from others (data.inputs).
defaults:
  - /model: estimator
  - /reading@data.reading: default
  - _self_

study: torchres.experiments.estimation.estimate
data:
  path: ???
  inputs: ???
  targets: ???
  # [start,stop] of the rows to train on, counted from 0; null takes all.
  rows: null
  # [start,stop] of other rows to score on.
  test_rows: null
