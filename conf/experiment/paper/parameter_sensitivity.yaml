# @package _global_
# How strongly each of the binary MRNN's constants moves each measure of its dynamics (Fig. 1).
defaults:
  - /model: mrnn
  - /data: pump
  - _self_

study: torchres.experiments.paper.binary_network.sensitivities
parameters:
  - activator_decay
  - activator_gain
  - activator_supply
  - depressant_decay
  - depressant_gain
  - depressant_supply
  - forgetting
  - learning_rate
measures: [peak_potential, mean_cycle, damage, entropy_rate]
change: 0.02
seeds: 10
