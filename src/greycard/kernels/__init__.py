"""Compiled loops. Importing any module here imports Numba, which takes most of a second, so callers import late."""
