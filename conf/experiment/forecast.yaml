# @package _global_
# Forecast columns of your own table (data.path, data.targets), under any others (data.drives).
defaults:
  - /model: forecaster
  - /data: table

study: torchres.experiments.forecasting.forecast
test:
  # [start,stop] of other rows to run free over and score.
  rows: null
  # How many of them start the model; null takes the fewest that will do.
  history: null
