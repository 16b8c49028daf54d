# Running correlations between two banks of memristors, under a perceptron.
_target_: torchres.models.synchrony.SynchronyClassifier
reservoir:
  _target_: torchres.nn.memristor.MemristorReservoir
  memristor: ${device}
  pulse_voltage: null
  pulse_width: 0.002
  read_voltage: null
  time_constants: [0.01, 0.03, 0.09, 0.27, 0.8, 2.4, 7, 20]
  read_interval: 0.02
  pulse_shape: square
  read_noise: 0
  cycle_noise: 0
  device_noise: 0
# In relaxation times of each device, and at most 15 minutes.
memories: [16, 48, 144, 432]
hidden: [64, 32]
# An answer every 100 ms.
nodes_per_read: 5
