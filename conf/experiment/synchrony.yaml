# @package _global_
# Label pairs and groups of units as in phase, in anti-phase or unsynchronised. Use this on real data.
defaults:
  - /device: default
  - /model: synchrony_classifier

study: torchres.experiments.synchrony.synchrony

training:
  # Pairs of trains drawn afresh for each epoch, and batches of their reads in an epoch.
  pairs: 750
  validation_pairs: 300
  batch_size: 1024
  batches: 200
  learning_rate: 0.005

evaluation:
  groups: 300
  stream_seconds: 1200

trainer:
  max_epochs: 8
