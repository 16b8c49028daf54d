# @package _global_
# The paper's four patterns and Transition, at random phase, with a bank and a larger CNN.
defaults:
  - /device: default
  - /model: window_bank
  - /data: pattern_windows

study: torchres.experiments.windows.classify_windows
both_phases: false
stream_seconds: 600

data:
  random_phase: true
  transition: true
