"""Quantise a network to INT8, and measure what that gains and costs."""
