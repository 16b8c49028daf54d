# @package _global_
# MNGRC paper, Fig. 10 and Table 2: v on 15 unseen behaviours, by MNGRC and by XGBoost.
defaults:
  - /data: behaviours
  - /model: paper_estimator
  - /model@compare.xgboost.model: paper_trees
  - _self_

study: torchres.experiments.estimation.unseen_stimuli
