"""What the Forecaster and the StateEstimator share: stretches, splits, ridges and selection."""
