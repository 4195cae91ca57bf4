"""The second expert: a network that was pretrained to recognise things, and so knows what colours they should have."""
