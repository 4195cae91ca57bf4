"""Each network, as one `nn.Module`."""
