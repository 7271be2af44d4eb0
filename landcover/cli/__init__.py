"""The command line. It parses and prints; the work is in the functions of the same names."""

import logging
import sys
from typing import Any

import click

import landcover
from landcover.cli.results import PRINTERS
from landcover.commands.options import COMMANDS
from landcover.errors import LandcoverError, listing
from landcover.support.options import Parameter, parameters_of
from landcover.support.progress import show

_INTERRUPTED = 130


def _print_versions(context: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        import rasterio

        print(f"landcover {version('landcover')} (torch {version('torch')}, GDAL {rasterio.__gdal_version__})")
        context.exit()


class _InWorkingOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InWorkingOrder, no_args_is_help=True)
@click.option(
    "--version", is_flag=True, expose_value=False, callback=_print_versions, help="Show the versions and exit."
)
def app() -> None:
    """Land-cover maps from satellite imagery. Start with: landcover demo"""


def _only_value(_: click.Context, option: click.Parameter, values: tuple[Any, ...]) -> Any:
    """Left alone, click would keep the last of several."""
    if len(set(values)) > 1:
        raise LandcoverError(f"{option.opts[0]} takes one value, but was given {listing(values)}.\nKeep one of them.")
    return values[0] if values else None


def _click_parameter(parameter: Parameter) -> click.Parameter:
    option = parameter.option
    if option.is_argument:
        return click.Argument([parameter.name], metavar=option.metavar)
    flag = option.flag or f"--{parameter.name.replace('_', '-')}"
    if parameter.value_type is bool:
        return click.Option([flag], is_flag=True, help=option.help)
    help = option.help
    if option.repeats:
        help += " May be repeated."
    if not parameter.is_required and parameter.default is not None:
        help += f"  [default: {parameter.default}]"
    return click.Option(
        [flag, parameter.name],
        type=parameter.value_type,
        multiple=True,
        callback=None if option.repeats else _only_value,
        required=parameter.is_required,
        metavar=option.metavar,
        help=help,
    )


def _click_command(name: str, options: type) -> click.Command:
    parameters = [parameter for parameter in parameters_of(options) if parameter.option.has_flag]

    def run(**typed: Any) -> None:
        given = {key: value for key, value in typed.items() if value not in (None, ())}
        PRINTERS[name](getattr(landcover, name)(**given), given)

    arguments = [f"{each.option.metavar}: {each.option.help}" for each in parameters if each.option.is_argument]
    help = "\n\n".join([str(options.__doc__), *arguments])
    return click.Command(
        name, callback=run, params=list(map(_click_parameter, parameters)), help=help, short_help=options.__doc__
    )


for _name, _options in COMMANDS.items():
    app.add_command(_click_command(_name, _options))


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        show(prefix + record.getMessage())


def main() -> None:
    log = logging.getLogger("landcover")
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [_Messages()], False
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        # We expand patterns ourselves; on Windows, Click would turn one into many arguments.
        app(prog_name="landcover", windows_expand_args=False, standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit(_INTERRUPTED)
    except LandcoverError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
