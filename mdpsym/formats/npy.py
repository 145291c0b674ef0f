"""NumPy's .npy."""

import math
from typing import IO, Any

import numpy as np

from mdpsym.errors import InputError
from mdpsym.formats.document import read_document
from mdpsym.formats.file import File, parsing
from mdpsym.formats.raw import RawModel
from mdpsym.limits import require_memory
from mdpsym.options import Options


def read(file: File, options: Options) -> RawModel:
    return read_document(load(file), options)


def load(file: File) -> Any:
    with parsing(".npy file"), file.open() as stream:
        return read_array(stream, file.size)


def read_header(stream: IO[bytes]) -> tuple[tuple[int, ...], Any]:
    """The shape and type. Version 3 differs from 2 only in how field names are encoded."""
    first = np.lib.format.read_magic(stream) == (1, 0)
    shape, _, dtype = (np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0)(
        stream
    )
    return shape, dtype


def read_array(stream: IO[bytes], size: int) -> Any:
    """The array in a stream of `size` bytes. Its header is checked before any memory is taken."""
    shape, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(
            "it holds pickled Python objects, which are never loaded because they can run code. "
            "Save an array of numbers, or JSON."
        )
    # Items of no size would be free in the file, but not once they are converted.
    needed, present = math.prod(shape) * max(dtype.itemsize, 1), size - stream.tell()
    if needed > present:
        raise InputError(f"it is cut off: {present:,} of {needed:,} bytes are there. Save or copy it again.")
    if needed < present:
        raise InputError("it holds more than one array, or is damaged. Save one array, or use numpy.savez.")
    require_memory(needed, "The array")
    stream.seek(0)
    return np.lib.format.read_array(stream, allow_pickle=False)
