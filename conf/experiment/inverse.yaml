# @package _global_
# Recover the neuron's stimulus V from its response: train at 10% duty, test at 15% to 60%.
defaults:
  - /data: duty_factors
  - /model: estimator
  - /model@compare.noisy_paper.model: paper_estimator
  - /model@compare.noisy_paper_without_i.model: paper_estimator
  - _self_

study: torchres.experiments.estimation.unseen_stimuli
data:
  inputs: [v, x, i]
  targets: [V]
model:
  look_ahead: 16
smoothing_window: 5
compare:
  without_i: {inputs: [v, x]}
  noisy: {noise: 0.01}
  noisy_paper: {noise: 0.01}
  noisy_without_i: {noise: 0.01, inputs: [v, x]}
  noisy_paper_without_i: {noise: 0.01, inputs: [v, x]}
