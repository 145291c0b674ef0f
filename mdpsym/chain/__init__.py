"""From a model and a policy to the chain P, its share of time μ, and the true values V."""
