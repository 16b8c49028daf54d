# @package _global_
# Accuracy on the four patterns against read, cycle-to-cycle and device-to-device noise.
defaults:
  - /device: default
  - /model: window_bank
  - /data: pattern_windows

study: torchres.experiments.paper.readouts.noise_sweep
# The σ of all three noises in training, and those tested.
noise: 0.3
levels: [0, 0.1, 0.2, 0.3, 0.4, 0.5]

trainer:
  max_epochs: 2

# The paper's own readout, for comparison.
paper_model:
  _target_: torchres.models.windows.WindowClassifier
  _partial_: true
  reservoir:
    _target_: torchres.nn.memristor.MemristorReservoir
    memristor: ${device}
    pulse_voltage: null
    pulse_width: 0.002
    read_voltage: null
    time_constants: [0.04]
  sigmoid: true
paper_training:
  _target_: torchres.experiments.windows.SampledTraining
  trains: 1600
  held_out: 0.2
  fresh: false
  batch_size: 640
  batches: 200
  learning_rate: 0.05
  restarts: 1
  test_trains: 1
