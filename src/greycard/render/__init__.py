"""From a light to pixels: developing sensor data, adapting a photo, simulating a camera."""
