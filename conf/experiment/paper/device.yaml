# @package _global_
# The device's characteristics: switching, pulses, relaxation, fading memory, separability (Fig. 2).
defaults:
  - /device: default

study: torchres.experiments.paper.device.characteristics
sweeps: 46
# The log-normal spread of the drive from one sweep to the next.
cycle_noise: 0.3
