"""Metrics, protocols and the published studies."""
