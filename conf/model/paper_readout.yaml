# @package _global_
# One device of the memristor paper under its 31 x 4 sigmoid layer, and how that is trained.
model:
  _target_: torchres.models.windows.WindowClassifier
  _partial_: true
  reservoir:
    _target_: torchres.nn.memristor.MemristorReservoir
    memristor: ${device}
    pulse_voltage: null
    pulse_width: 0.002
    read_voltage: null
    time_constants: [0.04]
    read_interval: 0.02
    pulse_shape: square
    read_noise: 0
    cycle_noise: 0
    device_noise: 0
  nodes: 31
  # Each is [channels, kernel, stride], with a ReLU. One dense layer follows them.
  convolutions: []
  sigmoid: true

training:
  _target_: torchres.experiments.windows.SampledTraining
  # The sample, and the share of it that is kept for validation.
  trains: 1600
  held_out: 0.2
  # Draw new windows for every batch, in place of the sample's training part.
  fresh: false
  batch_size: 640
  batches: 100
  learning_rate: 0.05
  # Starts that get one epoch each. The best is then trained in full.
  restarts: 1
  # Further fresh windows, on which `accuracy` is measured.
  test_trains: 10000

trainer:
  max_epochs: 4
