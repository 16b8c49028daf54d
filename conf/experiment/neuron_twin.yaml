# @package _global_
# Learn the memristive neuron from one recording under random steps, and run it at constant voltages.
defaults:
  - /model: forecaster

study: torchres.experiments.twin.neuron_twin
data:
  samples: 20000
  step: 0.01
  # The range of the steps' levels in V, and of their lengths in s.
  voltages: [3.5, 10.0]
  hold: [1.0, 4.0]
test:
  voltages: [5.2, 7.202, 7.3, 7.8, 8.6, 8.8]
  starts: 32
  steps: 8000
  # Over which regimes and exponents are measured, in s.
  duration: 1000
diagram:
  limits: [4.5, 9.5]
  points: 128
  duration: 60
