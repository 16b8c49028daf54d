# @package _global_
# Mark each burst's start and end. Trains on generated trains, or on your marks (data.path, data.labels).
defaults:
  - /device: default
  - /model: burst_detector
  - /data: marked_spikes

study: torchres.experiments.bursts.bursts

training:
  # Generated trains. They are part of every batch, with your own marks too.
  trains: 3000
  batch_size: 512
  batches: 800
  learning_rate: 0.005
  # So that your marks are not learned by heart: shorter epochs, and noise on the features, in
  # standard deviations.
  with_marks:
    most_batches: 200
    blur: 0.35

trainer:
  max_epochs: 5
  log_every_n_steps: 50
