"""Readers and writers. Nothing here knows an estimator."""
