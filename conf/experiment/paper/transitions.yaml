# @package _global_
# The memristor paper's Fig. 4: five classes along a stream, with a 27 x 1 kernel and a 5 x 5 layer.
defaults:
  - /device: default
  - /model: paper_readout
  - /data: pattern_windows

study: torchres.experiments.windows.classify_windows
both_phases: true
stream_seconds: 600

data:
  random_phase: true
  transition: true
model:
  convolutions: [[1, 27, 1]]
training:
  trains: 2000
  restarts: 6
