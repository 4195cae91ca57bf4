"""Plots and the review page."""
