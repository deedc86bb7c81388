"""Put probes into the user's own functions, to see which lines run and what they compare."""
