"""Fitting a new camera, or a taste, from examples and without PyTorch."""
