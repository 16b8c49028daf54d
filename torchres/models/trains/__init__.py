"""What the spike models share: marks, the fit, the clock, streams and decoding."""
