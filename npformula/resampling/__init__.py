"""Cross-validation and the bootstrap."""

from npformula.resampling.cv import cv_glm

__all__ = ["cv_glm"]
