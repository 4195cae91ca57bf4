"""Training: the only package that imports PyTorch."""
