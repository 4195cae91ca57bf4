"""The methods that find a light, behind the protocol in `base` and the names in `registry`."""
