"""The built-in network: a multilayer perceptron that learns values, on JAX and Optax.

`plan` loads without JAX, so options are checked, and a missing extra is named, before any work is done.
"""
