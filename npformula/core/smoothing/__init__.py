"""Exact kernel and nearest-neighbour regression, and binned density estimates."""
