"""The neural recipe and its stages."""
