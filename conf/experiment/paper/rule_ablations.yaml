# @package _global_
# The emulator's teacher-forced rule without its delay, its whitening or its correction, over ten seeds.
defaults:
  - /model: peak_map_emulator
  - /system: lorenz
  - _self_

study: torchres.experiments.paper.emulator.ablate_rule
count: 5000
passes: 24
free_steps: 20_000
seeds: 10
