# @package _global_
# Label firing as tonic, bursting, irregular or adapting, or by your own classes. Use this on real data.
defaults:
  - /device: default
  - /model: spike_classifier
  - /data: marked_spikes

study: torchres.experiments.patterns.firing_patterns

training:
  # Windows of 256 spikes in a batch, and batches in an epoch. Each epoch draws fresh trains.
  batch_size: 16
  batches: 250
  learning_rate: 0.008
  # More pay only for a larger readout on idle cores, and they change the rounding.
  threads: 1

evaluation:
  trains: 20
  stream_seconds: 1200

trainer:
  max_epochs: 14
  gradient_clip_val: 1.0
