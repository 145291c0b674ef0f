"""The network and its training once more, in NumPy and double precision, with derivatives by hand."""

from itertools import pairwise

import numpy as np


def key_matrix(P, start, gamma):
    """A and μ of an episodic chain, whose rows of P lack the chance of ending."""
    visits = np.linalg.solve(np.eye(len(P)) - P.T, start)
    mu = visits / visits.sum()
    return np.diag(mu) @ (np.eye(len(P)) - gamma * P), mu


def random_layers(sizes, random):
    return [
        (random.uniform(-1, 1, (a, b)) / np.sqrt(a), random.uniform(-1, 1, b) / np.sqrt(a))
        for a, b in pairwise(sizes)
    ]


def estimates(layers, X, M, V, steps, alpha, *, adam=False, relu=False, decay=0):
    """v before the first step along −JᵀM(v − V), and after each."""
    weights = [np.array(part, float) for layer in layers for part in layer]
    means, squares, found = [0] * len(weights), [0] * len(weights), []
    for k in range(steps + 1):
        fed = [X]
        for W, b in zip(weights[:-2:2], weights[1:-2:2], strict=True):
            fed.append(np.maximum(fed[-1] @ W + b, 0) if relu else np.tanh(fed[-1] @ W + b))
        found.append(fed[-1] @ weights[-2][:, 0] + weights[-1])
        above, gradients = (M @ (found[-1] - V))[:, None], []
        for W, below in zip(weights[-2::-2], reversed(fed), strict=True):
            gradients = [below.T @ above, above.sum(axis=0), *gradients]
            above = above @ W.T * (below > 0 if relu else 1 - below**2)
        for i, direction in enumerate(gradients):
            if adam:
                means[i], squares[i] = (
                    0.9 * means[i] + 0.1 * direction,
                    0.999 * squares[i] + 0.001 * direction**2,
                )
                direction = (
                    means[i] / (1 - 0.9 ** (k + 1)) / (np.sqrt(squares[i] / (1 - 0.999 ** (k + 1))) + 1e-8)
                )
            weights[i] -= alpha / (1 + decay * k) * direction
    return np.array(found)


def E_of(errors, A):
    return np.einsum("ti,ij,tj->t", errors, A, errors) / 2
