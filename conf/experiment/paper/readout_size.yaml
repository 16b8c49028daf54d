# @package _global_
# The memristor paper's Fig. 3f: accuracy against readout size, beside an integrate-and-reset circuit.
defaults:
  - /device: default
  - /model: paper_readout

study: torchres.experiments.paper.readouts.readout_size
sizes: [2, 4, 8, 16, 31]
