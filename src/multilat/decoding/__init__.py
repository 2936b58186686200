"""From distances to scores, scores to probabilities, and probabilities to labels."""
