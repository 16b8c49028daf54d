# @package _global_
# MNGRC paper, Fig. 11 and Table 5: x from (V, i) by XGBoost and by MNGRC, and the dual path to v.
defaults:
  - /data: waveforms
  - /model: paper_trees
  - /model@compare.mngrc.model: paper_estimator
  - /model@compare.dual.model: paper_estimator
  - /model@compare.dual.fed_by.model: paper_trees
  - _self_

study: torchres.experiments.estimation.unseen_stimuli
compare:
  # Trained on the true x, and then fed the trees' estimate.
  dual:
    inputs: [V, x]
    targets: [v]
    fed_by: {inputs: [V, i], targets: [x]}
