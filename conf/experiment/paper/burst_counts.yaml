# @package _global_
# MNGRC paper, Fig. 9: v from (V, x), trained on bursts of 1 to 3 spikes and tested on 4 and 5.
defaults:
  - /data: burst_counts
  - /model: paper_estimator
  - _self_

study: torchres.experiments.estimation.unseen_stimuli
