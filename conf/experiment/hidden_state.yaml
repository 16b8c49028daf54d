# @package _global_
# The dual path: XGBoost estimates the neuron's x from (V, i), and MNGRC then its output v.
defaults:
  - /data: waveforms
  - /model: estimator
  - /model@compare.xgboost.model: estimator
  - /model@compare.trees_alone.model: estimator
  - /model@compare.noisy_xgboost.model: estimator
  - /model@compare.noisy_paper_trees.model: paper_trees
  - /model@compare.noisy_paper_dual.model: paper_estimator
  - /model@compare.noisy_paper_dual.fed_by.model: paper_trees
  - _self_

study: torchres.experiments.estimation.unseen_stimuli
data:
  targets: [x, v]
model:
  method: dual
  through: [x]
compare:
  xgboost: {targets: [x], model: {method: xgboost}}
  trees_alone: {targets: [x], model: {method: xgboost, trees_on: delays}}
  noisy: {noise: 0.01}
  noisy_xgboost: {noise: 0.01, targets: [x], model: {method: xgboost}}
  noisy_paper_trees: {noise: 0.01, targets: [x]}
  noisy_paper_dual:
    noise: 0.01
    inputs: [V, x]
    targets: [v]
    fed_by: {inputs: [V, i], targets: [x]}
