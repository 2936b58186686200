"""Metrics and stratified folds."""
