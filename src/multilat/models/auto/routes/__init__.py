"""The ways to regress labels on scaled rows. Each also yields held-out outputs."""
