# @package _global_
# The memristor paper's Fig. 3e: four firing patterns from one device, 31 nodes and a 31 x 4 layer.
defaults:
  - /device: default
  - /model: paper_readout
  - /data: pattern_windows

study: torchres.experiments.windows.classify_windows
both_phases: true
stream_seconds: 600
