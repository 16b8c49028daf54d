# @package _global_
# Fit a memristor's parameters to a table of time, voltage and current (data.path).
defaults:
  - /device: default
  - /reading@data.reading: default

study: torchres.experiments.devices.device_fit
starts: 8

data:
  path: null
  # Found by name, unit or size where they are left out.
  voltage_column: null
  current_column: null
  # Such as mV and uA, where the header does not say.
  voltage_unit: null
  current_unit: null
  # Of the simulated measurement that is fitted when there is no path.
  noise: 0.02
