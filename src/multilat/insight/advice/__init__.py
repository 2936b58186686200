"""Diagnose a fit, suggest what to change, and measure whether it helps."""
