# @package _global_
# MNGRC paper, Figs. 7 and 8: the stimulus from the response, and its smoothing.
defaults:
  - /data: duty_factors
  - /model: paper_estimator
  - _self_

study: torchres.experiments.estimation.unseen_stimuli
data:
  inputs: [v, x, i]
  targets: [V]
smoothing_window: 5
compare:
  without_i: {inputs: [v, x]}
