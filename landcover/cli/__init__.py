"""The command line. It parses and prints; the work is in the functions of the same names."""

import logging
import sys
from typing import Annotated

import typer

from landcover.cli import change, compare, demo, export, fetch, inspect, predict, report, sample, train
from landcover.errors import LandcoverError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo.demo,
    fetch.fetch,
    inspect.inspect,
    train.train,
    predict.predict,
    report.report,
    sample.sample,
    change.change,
    compare.compare,
    export.export,
):
    app.command()(command)


def _print_versions(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        import rasterio

        print(f"landcover {version('landcover')} (torch {version('torch')}, GDAL {rasterio.__gdal_version__})")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_versions, help="Show the versions and exit.")
    ] = False,
) -> None:
    """Land-cover maps from satellite imagery. Start with: landcover demo"""


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from landcover.feedback import console  # the console keeps messages clear of progress bars

        console.print("warning: " * (record.levelno >= logging.WARNING) + record.getMessage())


def main() -> None:
    log = logging.getLogger("landcover")
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [_Messages()], False
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        # We expand patterns ourselves; on Windows, Typer would turn one into many arguments.
        app(prog_name="landcover", windows_expand_args=False)
    except LandcoverError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
