"""The estimators without scikit-learn's base classes, which take longer to import than a small fit.

The commands use these. Each public classifier is one of them with `estimators.base` added, and
describes the settings.
"""
