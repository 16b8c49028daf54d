# @package _global_
# Estimate the neuron's output v from (V, x): train on three behaviours, test on the other 15.
defaults:
  - /data: behaviours
  - /model: estimator
  - /model@compare.paper.model: paper_estimator
  - /model@compare.noisy_paper.model: paper_estimator
  - _self_

study: torchres.experiments.estimation.unseen_stimuli
compare:
  noisy: {noise: 0.01}
  noisy_paper: {noise: 0.01}
