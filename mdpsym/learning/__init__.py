"""Learning as it unfolds: expected TD, gradient descent, learned features, and sampled runs."""
