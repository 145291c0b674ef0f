"""The one place where a failure becomes a message and exit code 2. Exit code 1 belongs to `check`."""

import errno
import functools
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NoReturn, TextIO

import typer

from mdpsym.errors import explain
from mdpsym.files import discard_drafts, protecting_inputs
from mdpsym.linalg.threads import start_blas_within_ulimit
from mdpsym.render.text import printable

_COULD_NOT, _INTERRUPTED = 2, 130
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_WRITE_FAILURES = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF)


def guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Protect a command's inputs, and report its failures before Typer can turn one into exit code 1."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        try:
            start_blas_within_ulimit()
            with protecting_inputs():
                command(**arguments)
        except typer.Exit:
            raise
        except KeyboardInterrupt:
            _say("Interrupted.")
            _leave(_INTERRUPTED)
        # That includes an environment's call of sys.exit, and a panic in a library.
        except BaseException as error:
            _report(error)
            raise typer.Exit(_COULD_NOT) from None

    return run


def run_process(app: Callable[[], None]) -> NoReturn:
    """Run the command line. Output that could not be written in full is a failure."""
    sys.stdout, sys.stderr = _buffered(sys.stdout), _buffered(sys.stderr)
    # Importing SciPy makes many objects and no garbage. Searching them costs a small analysis a tenth.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    # Idle BLAS threads otherwise spin for 2^26 cycles, on a core that other work is waiting for.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    code = 0
    try:
        try:
            app()
        except SystemExit as ending:
            # Typer exits with 1 if the reader of --help has gone.
            code = _COULD_NOT if isinstance(ending.__context__, BrokenPipeError) else int(ending.code or 0)
        sys.stdout.flush()
        sys.stderr.flush()
    except Exception as error:
        # A write that failed in a command has been reported, and fails again here.
        if code != _COULD_NOT:
            _report(error)
        _leave(_COULD_NOT)
    gc.freeze()
    sys.exit(code)


def _buffered(stream: TextIO | None) -> TextIO:
    """The stream as UTF-8 with a buffer, without which Python overlooks a write that was cut short.

    For a stream that the shell has closed, this is one on which every write fails.
    """
    descriptor = os.open(os.devnull, os.O_RDONLY) if stream is None else stream.fileno()
    by_line = 1
    return os.fdopen(descriptor, "w", by_line, encoding="utf-8", errors="backslashreplace", closefd=False)


def _report(error: BaseException) -> None:
    if os.environ.get("MDPSYM_TRACEBACK"):
        sys.excepthook(type(error), error, error.__traceback__)
    if isinstance(error, OSError) and error.errno in _WRITE_FAILURES and not error.filename:
        _say(f"error: cannot write the output ({error.strerror}). Send it elsewhere.")
    # A reader such as `head` has all that it wants.
    elif not isinstance(error, BrokenPipeError):
        _say(f"error: {printable(explain(error))}")


def _say(message: str) -> None:
    with suppress(OSError):
        print(message, file=sys.stderr)


def _leave(code: int) -> NoReturn:
    """Exit at once: a normal exit would wait for a factorisation that is still running in a thread."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    discard_drafts()
    os._exit(code)
