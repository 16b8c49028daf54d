# @package _global_
# A smooth MRNN learns the Lorenz peak map, or that of your series (data.path=FILE), and runs free.
defaults:
  - /model: peak_map_emulator
  - /system: lorenz
  - /data: peaks
  - _self_

study: torchres.experiments.networks.learn_peak_map
free_steps: 100_000
longest_cycle: 2
trainer:
  max_epochs: 24
