"""Understand and improve a model: report, label audit, explanations and advice."""
