"""The random generators that an environment or a policy may draw from."""

import pickle
import random
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

GENERATOR_TYPES = (np.random.Generator, np.random.RandomState, random.Random)


class Randomness:
    """Some generators, together with the global ones of Python, NumPy and PyTorch."""

    def __init__(self, generators: Iterable[Any] = ()) -> None:
        torch = sys.modules.get("torch")
        self.generators = [random, np.random, *generators]
        self.torch = [torch.default_generator] if torch else []

    def state(self) -> bytes:
        """Equal bytes mean that nothing was drawn in between."""
        own = [_state(generator) for generator in self.generators]
        return pickle.dumps((own, [generator.get_state().numpy().tobytes() for generator in self.torch]))

    def rewind(self, state: bytes) -> None:
        own, of_torch = pickle.loads(state)
        for generator, saved in zip(self.generators, own, strict=False):
            _set_state(generator, saved)
        for generator, saved in zip(self.torch, of_torch, strict=False):
            generator.set_state(sys.modules["torch"].from_numpy(np.frombuffer(bytearray(saved), np.uint8)))

    def reseed(self, rng: np.random.Generator) -> None:
        """Give each generator a seed of its own from `rng`."""
        seeds = iter(rng.integers(2**32, size=len(self.generators) + len(self.torch)).tolist())
        for generator in self.generators:
            if isinstance(generator, np.random.Generator):
                generator.bit_generator.state = type(generator.bit_generator)(next(seeds)).state
            else:
                generator.seed(next(seeds))
        for generator in self.torch:
            generator.manual_seed(next(seeds))

    @contextmanager
    def seeded(self, rng: np.random.Generator) -> Iterator[None]:
        """Reseed for the block, and leave every generator as it was found."""
        state = self.state()
        self.reseed(rng)
        try:
            yield
        finally:
            self.rewind(state)


def stream(seed: int, purpose: str) -> np.random.Generator:
    """A generator for one purpose. `default_rng(seed)` would repeat the environment's own draws."""
    return np.random.default_rng([seed, *purpose.encode()])


def _state(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if hasattr(generator, "getstate") else generator.get_state(legacy=False)


def _set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif hasattr(generator, "setstate"):
        generator.setstate(state)
    else:
        generator.set_state(state)
