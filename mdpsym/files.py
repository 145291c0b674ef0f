"""Writing files so that nothing is lost: whole or not at all, and never over an input."""

import io
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from mdpsym.errors import InputError

_STDOUT, _STDERR = 1, 2
_AN_INPUT = "this file is an input, so it is not overwritten. Give the output another name."


@dataclass
class _Files:
    """The files of one command."""

    inputs: set[Path] = field(default_factory=set)
    outputs: set[Path] = field(default_factory=set)


_files: ContextVar[_Files | None] = ContextVar("files", default=None)
_drafts: set[Path] = set()


@contextmanager
def protecting_inputs(*outputs: str | os.PathLike[str] | None) -> Iterator[set[Path]]:
    """Refuse, within this block, to use one file as both an input and an output. Yields the inputs.

    Name the `outputs` here, so that a clash shows when the input is opened and not after the work.
    """
    files = _files.get() or _Files()
    token = _files.set(files)
    try:
        for output in outputs:
            if output is not None:
                mark_as_output(Path(output))
        yield files.inputs
    finally:
        _files.reset(token)


def mark_as_input(path: Path) -> None:
    """Record that `path` is read, and refuse it if it is an output. The caller's message names the file."""
    if is_output(path):
        raise InputError(_AN_INPUT)
    if files := _files.get():
        files.inputs.add(path)


def mark_as_output(path: Path) -> None:
    """Record that `path` will be written, and refuse it now if that could not be done."""
    files = _files.get() or _Files()
    if _is_among(path, files.inputs):
        raise InputError(f"{path}: {_AN_INPUT}")
    if path.is_dir() or path.is_block_device():
        raise InputError(f"{path}: this is a folder or a disk. Name a file to write.")
    if not _is_stream(path):
        folder = path.resolve().parent
        if not folder.is_dir():
            raise InputError(f"{path}: the folder {folder} does not exist. Make it first.")
        if not all(os.access(place, os.W_OK) for place in (folder, path) if place.exists()):
            raise InputError(f"{path}: this file or its folder is read-only. Choose another place.")
    files.outputs.add(path)


def is_output(path: Path) -> bool:
    files = _files.get()
    return files is not None and _is_among(path, files.outputs)


def stdout_is_taken() -> bool:
    """Whether an output goes to stdout, where anything else that is printed would spoil it."""
    files = _files.get()
    return files is not None and any(_descriptor(path) == _STDOUT for path in files.outputs)


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a stream whose bytes reach `path` only if the block ends well.

    They replace a file. A pipe, a device or a file that the shell has opened for us is appended to.
    """
    mark_as_output(path)
    try:
        with _appending(path) if _is_stream(path) else _replacing(path.resolve()) as stream:
            yield stream
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot write it ({error.strerror}). Choose another place.") from error


def discard_drafts() -> None:
    """Delete the unfinished files, for a process that ends while another thread is still writing."""
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _replacing(target: Path) -> Iterator[BinaryIO]:
    """Write a draft beside `target`, with its owner and permissions, and then rename it."""
    draft = target.with_name(f".mdpsym-{os.urandom(6).hex()}.part")
    _drafts.add(draft)
    try:
        draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        with draft.open("wb") as stream:
            if target.exists():
                _copy_access(target, draft)
            yield stream
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
        _drafts.discard(draft)


def _copy_access(source: Path, copy: Path) -> None:
    if sys.platform != "win32":
        old = source.stat()
        # Any member may set the group, but only root the owner.
        with suppress(OSError):
            os.chown(copy, -1, old.st_gid)
            os.chown(copy, old.st_uid, -1)
    # Some shared drives have no permissions to set.
    with suppress(PermissionError):
        shutil.copymode(source, copy)


@contextmanager
def _appending(path: Path) -> Iterator[BinaryIO]:
    content = io.BytesIO()
    yield content
    # Opened by name again, a file would have a position of its own, and later output would overwrite ours.
    descriptor = _descriptor(path)
    with path.open("ab") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as stream:
        stream.write(content.getbuffer())


def _is_stream(path: Path) -> bool:
    return path.exists() and (not path.is_file() or _descriptor(path) is not None)


def _descriptor(path: Path) -> int | None:
    """The open file that `path` names: N for /dev/fd/N, or stdout or stderr under any name."""
    if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
        return int(path.name)
    for descriptor in (_STDOUT, _STDERR):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _is_among(path: Path, others: set[Path]) -> bool:
    """Whether `path` is a regular file, or a new one, that one of `others` names too."""
    for other in others:
        with suppress(OSError, ValueError):
            if path.is_file() and path.samefile(other):
                return True
            if not path.exists() and path.resolve() == other.resolve():
                return True
    return False
