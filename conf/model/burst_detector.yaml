# A bank of memristors, read before each spike in both directions of time, under a perceptron.
_target_: torchres.models.bursts.BurstDetector
reservoir:
  _target_: torchres.nn.memristor.MemristorReservoir
  memristor: ${device}
  pulse_voltage: null
  pulse_width: 0.002
  read_voltage: null
  time_constants: [0.005, 0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 0.64, 1.3, 2.5, 5, 10, 20]
  output: log_state
  pulse_shape: square
  read_noise: 0
  cycle_noise: 0
  device_noise: 0
hidden: [64, 64]
fewest_spikes: 3
# The probability from which a spike is taken to be in a burst.
threshold: 0.65
