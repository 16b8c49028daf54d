# @package _global_
# The paper's synchrony task, decided from one window of 900 ms, with a bank and a larger CNN.
defaults:
  - /device: default
  - /model: window_bank
  - /data: synchrony_windows

study: torchres.experiments.windows.classify_windows
stream_seconds: 600

model:
  nodes: 45
  convolutions: [[32, 5, 2], [48, 5, 2], [48, 3, 2], [64, 4, 1]]
trainer:
  max_epochs: 3
