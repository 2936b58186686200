"""Say what drove each prediction."""
