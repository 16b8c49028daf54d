# @package _global_
# MNGRC paper, Fig. 6: v from (V, x), trained at 10% duty and tested at 15% to 35%.
defaults:
  - /data: duty_factors
  - /model: paper_estimator
  - _self_

study: torchres.experiments.estimation.unseen_stimuli
data:
  protocol:
    test: [0.15, 0.2, 0.25, 0.3, 0.35]
