"""Scoring methods on labelled data: metrics, comparisons and protocols."""
