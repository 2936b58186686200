"""Files to datasets, and predictions to files."""
