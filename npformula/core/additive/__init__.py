"""Generalised additive models by local scoring and backfitting (Hastie and Tibshirani, 1990)."""
