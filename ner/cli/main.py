"""Entry points that parse the command line, run a subcommand and report failures without a traceback."""

import argparse
import atexit
import gc
import io
import logging
import os
import re
import signal
import sys
import threading
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import NoReturn

from ner.cli.evaluate import insert_default_action
from ner.cli.run import EXIT_INCOMPLETE
from ner.errors import PlenaryError, redact_secrets
from ner.io.encodings import declare_encoding
from ner.io.garbage_collection import raise_gc_thresholds, reduce_garbage_collection
from ner.io.paths import get_client_error_types
from ner.version import VERSION

# The modules of this package that define `register_subcommand`, in the order of the help text.
_COMMAND_MODULES = "run update inspection export validate tag dictionary train evaluate knowledge_base remove"
_BATCH_COMMANDS = ("run", "update", "tag")
_EXIT_INTERRUPTED, _EXIT_BROKEN_PIPE = 130, 141


class _RedactingParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        try:
            super().error(redact_secrets(message))
        except SystemExit as usage_exit:
            # argparse prints the message and keeps only the exit status, but `run_job` needs the message too.
            raise usage_exit from PlenaryError(f"{self.prog}: {message}")


class _RedactingLogRecord(logging.LogRecord):
    """Libraries log request URLs, which may contain credentials."""

    def getMessage(self) -> str:
        return redact_secrets(super().getMessage())


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command `argv` and return its exit status. Invalid arguments raise `SystemExit` with status 2."""
    arguments = _parse_arguments(sys.argv[1:] if argv is None else argv)
    if argv is None and arguments.command == "tag":
        # The process ends with the command, so neither restoring the thresholds nor exiting should start a collection.
        raise_gc_thresholds()
        atexit.register(gc.freeze)
    try:
        return _execute_command(arguments)
    except BrokenPipeError:
        # A consumer such as `head` closed the pipe. Python's flush at exit would raise the error again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _EXIT_BROKEN_PIPE
    except _get_user_error_types() as error:
        print(redact_secrets(f"plenary: {error}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("plenary: Interrupted. Run the command again to resume.", file=sys.stderr)
        return _EXIT_INTERRUPTED


def run_job(argv: Sequence[str | os.PathLike[str]], *, allow_rejects: bool = False) -> None:
    """Run the command `argv`, and raise `PlenaryError` if its exit status is not 0.

    This is for notebooks and managed clusters, which ignore a return value. With `allow_rejects`, a run that finished
    with rejected input (exit status 3) returns normally.
    """
    if isinstance(argv, str):
        raise PlenaryError('argv must be a list of arguments, such as ["update", "--warehouse", "DIR"], not a string.')
    try:
        arguments = _parse_arguments(list(map(str, argv)))
        exit_status = _execute_command(arguments)
    except SystemExit as usage_exit:
        if usage_exit.code:
            raise PlenaryError(str(usage_exit.__cause__ or usage_exit)) from None
        return
    except _get_user_error_types() as error:
        # A notebook prints chained exceptions, whose messages may contain credentials.
        raise PlenaryError(str(error)) from None
    if exit_status == EXIT_INCOMPLETE and not allow_rejects:
        raise PlenaryError(
            "The run finished and its results are stored, but some input was rejected; see the table rejects. "
            "Pass allow_rejects=True to accept such a run."
        )
    if exit_status not in (0, EXIT_INCOMPLETE):
        raise PlenaryError(
            f"plenary {arguments.command} failed with exit status {exit_status}. See its standard error."
        )


def _parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = _RedactingParser(prog="plenary", description="Find the names in the European Parliament's debates.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for module_name in _COMMAND_MODULES.split():
        import_module(f"ner.cli.{module_name}").register_subcommand(subparsers)
    # `redact_secrets` treats a space as the end of a URL.
    escaped = [value.replace(" ", "%20") if re.match(r"(?:[\w.-]+=)*https?://", value) else value for value in argv]
    return parser.parse_args(insert_default_action(escaped))


def _execute_command(arguments: argparse.Namespace) -> int:
    _configure_output()
    with (
        _suppress_errors_after_interrupt(),
        declare_encoding(vars(arguments).get("encoding")),
        reduce_garbage_collection() if arguments.command in _BATCH_COMMANDS else nullcontext(),
    ):
        exit_status: int | None = arguments.handler(arguments)
    sys.stdout.flush()
    return exit_status or 0


def _get_user_error_types() -> tuple[type[Exception], ...]:
    return PlenaryError, OSError, *get_client_error_types()


@contextmanager
def _suppress_errors_after_interrupt() -> Iterator[None]:
    """After SIGINT, disable logging and convert exceptions to `KeyboardInterrupt`; interrupted libraries emit both."""
    is_interrupted = False

    def handle_interrupt(*_: object) -> NoReturn:
        nonlocal is_interrupted
        is_interrupted = True
        logging.disable()
        raise KeyboardInterrupt

    is_main_thread = threading.current_thread() is threading.main_thread()
    should_install_handler = is_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if should_install_handler:
        signal.signal(signal.SIGINT, handle_interrupt)
    try:
        yield
    except Exception as error:
        if is_interrupted:
            raise KeyboardInterrupt from error
        raise
    finally:
        if should_install_handler:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _configure_output() -> None:
    sys.excepthook = lambda _, error, __: sys.stderr.write(redact_secrets("".join(traceback.format_exception(error))))
    logging.setLogRecordFactory(_RedactingLogRecord)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("ner")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
