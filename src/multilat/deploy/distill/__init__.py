"""Train a small network to answer as any model does."""
