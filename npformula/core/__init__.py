"""Numerical methods: arrays in, frozen dataclasses out. Nothing here knows of frames or formulas."""
