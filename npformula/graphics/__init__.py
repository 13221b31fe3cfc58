"""Draws arrays and labels. The only importer of matplotlib, and only inside functions."""
