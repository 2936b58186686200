"""Regression on arrays or row blocks, each solver with its held-out predictions."""
