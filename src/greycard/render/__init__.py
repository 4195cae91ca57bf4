"""From a light to pixels: the correction, and developing sensor data."""
