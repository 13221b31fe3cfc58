"""Draws arrays and labels. The only importer of matplotlib, which is loaded when the first plot is made."""
