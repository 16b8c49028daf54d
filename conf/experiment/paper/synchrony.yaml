# @package _global_
# The memristor paper's Fig. 5: the synchrony of two neurons, with a 6 x 2 kernel and a 20 x 3 layer.
defaults:
  - /device: default
  - /model: paper_readout
  - /data: synchrony_windows

study: torchres.experiments.windows.classify_windows
stream_seconds: 600

model:
  nodes: 45
  convolutions: [[1, 6, 2]]
training:
  trains: 7200
  restarts: 6
