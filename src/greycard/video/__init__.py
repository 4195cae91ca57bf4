"""Balancing a clip or a folder of frames."""
