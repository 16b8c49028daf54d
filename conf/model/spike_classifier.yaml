# A bank of memristors, read just before each spike, under a causal CNN that spans 64 spikes.
reservoir:
  _target_: torchres.nn.memristor.MemristorReservoir
  memristor: ${device}
  pulse_voltage: null
  pulse_width: 0.002
  read_voltage: null
  time_constants:
    [0.003, 0.0055, 0.01, 0.018, 0.032, 0.06, 0.1, 0.18, 0.32, 0.6, 1, 1.8, 3.2, 6, 11, 20]
  output: log_state
  # Seconds between the reads of a live stream.
  read_interval: 0.02
  pulse_shape: square
  read_noise: 0
  cycle_noise: 0
  device_noise: 0
readout:
  _target_: torchres.nn.causal_cnn.CausalCNN
  _partial_: true
  channels: 48
  layers: 6
