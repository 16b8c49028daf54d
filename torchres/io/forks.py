"""Polars' threads do not survive a fork, and a call that needs them then waits for ever.

So a process that was forked after Polars was loaded hands such calls to a fresh one of its own.
"""

import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache, wraps
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])
_IMPORTER = os.getpid()


def uses_polars(function: Function) -> Function:
    """Its arguments and its result must pickle."""

    @wraps(function)
    def call(*arguments: Any) -> Any:
        if os.getpid() == _IMPORTER:
            return function(*arguments)
        server, lock = _server(os.getpid())
        with lock:
            server.stdin.write(pickle.dumps((Path.cwd(), call, arguments)))
            server.stdin.flush()
            result, messages = pickle.load(server.stdout)
        for message in messages:
            logging.getLogger("torchres").log(*message)
        if isinstance(result, Exception):
            raise result
        return result

    return cast(Function, call)


@cache
def _server(process: int) -> tuple[Any, Any]:
    program = f"import sys; sys.path = {sys.path!r}; from {__name__} import _serve; _serve()"
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [sys.executable, "-c", program], stdin=pipe, stdout=pipe
    ), threading.Lock()


def _serve() -> None:
    """Until the other end closes the pipe, as it does by exiting."""
    log = BufferingHandler(sys.maxsize)
    logging.getLogger("torchres").handlers = [log]
    while True:
        try:
            folder, function, arguments = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        try:
            os.chdir(folder)
            result = function(*arguments)
        except Exception as error:
            result = error
        messages = [(record.levelno, record.getMessage()) for record in log.buffer]
        sys.stdout.buffer.write(pickle.dumps((result, messages)))
        sys.stdout.buffer.flush()
        log.flush()
