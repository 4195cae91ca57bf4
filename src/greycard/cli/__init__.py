"""The `greycard` command: arguments in, tables and progress out. Each command imports its work only when it runs."""

import gc
import logging
import os
import signal
import sys
from typing import Any

import click

from greycard import __version__
from greycard.cli import cameras, clips, correct, estimate, learn, models, research, review
from greycard.cli.display import say
from greycard.errors import Error


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (Error, OSError, MemoryError) as error:
            say(str(error) or "out of memory")
            ctx.exit(1)
        except KeyboardInterrupt:
            say("stopped; every output that exists is whole")
            ctx.exit(130)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, prog_name="greycard")
def cli() -> None:
    """Automatic white balance for raw files, photos and video."""
    # Every name can be spelt in the file system's encoding, which on Windows is UTF-8 and not the code page.
    sys.stdout.reconfigure(encoding=sys.getfilesystemencoding(), errors="surrogateescape")  # type: ignore[union-attr]


def _log_reasons(ctx: click.Context, param: click.Parameter, wanted: bool) -> None:
    if wanted:
        logger, handler = logging.getLogger("greycard"), logging.StreamHandler()
        handler.setFormatter(logging.Formatter("greycard: %(message)s"))
        logger.addHandler(handler)
        logger.setLevel(logging.DEBUG)
        ctx.call_on_close(lambda: logger.removeHandler(handler))
        ctx.call_on_close(lambda: logger.setLevel(logging.NOTSET))


_verbose = click.option(
    "--verbose", is_flag=True, expose_value=False, callback=_log_reasons, help="Say why each light was chosen."
)
for _module in (estimate, correct, review, clips, learn, cameras, models, research):
    for _command in _module.COMMANDS:
        cli.add_command(_verbose(_command))


def _silence_libraries() -> None:
    """Decoders print their own nameless complaints, beside the errors that are reported with the file's name."""
    logging.getLogger("tifffile").addHandler(logging.NullHandler())
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def main() -> None:
    _silence_libraries()
    # The matrices are small, and files already run one to a core, so threads within a product only get in the way.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # Else LibRaw's idle threads spin on a core that has work.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        cli(prog_name="greycard")
    finally:
        gc.freeze()  # Else Python looks through every library's objects again as it exits.
