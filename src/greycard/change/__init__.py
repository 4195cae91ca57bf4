"""Measuring how the light changes between views of the same things, which is far easier than telling what it is."""
