"""The kinds of forecaster. Each module or folder here is a `family=`, and names its `FAMILY`."""
