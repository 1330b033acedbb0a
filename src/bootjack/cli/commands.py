"""The commands and their help. Nothing slow is imported until one of them runs."""

from typing import Any

import click

from bootjack.cli.job import carry_out
from bootjack.cli.options import OPTIONS, SECTIONS
from bootjack.cli.request import Request, Subcommand
from bootjack.cli.subcommands import SUBCOMMANDS
from bootjack.errors import BootjackError, unknown

_FIRST_EXAMPLES = ("poisson", "logit", "stat", "show")


def _examples(lines: list[tuple[str, str]]) -> str:
    return "\n".join(["\b", "Examples:", *(f"  bootjack {name} {rest}" for name, rest in lines)])


class _Command(click.Command):
    """Parses every option, so that one of another command can be refused by name."""

    def __init__(self, declared: Subcommand) -> None:
        self.declared, name = declared, declared.name
        arguments = [
            click.Argument([each], nargs=-1, metavar="COLUMN...")
            if each == "columns"
            else click.Argument([each])
            for each in declared.arguments
        ]
        examples = (
            _examples([(name, rest) for rest in declared.examples]) if declared.examples else ""
        )
        text = f"{declared.about}\n\n{declared.text}\n\n{examples}"
        params = [*arguments, *OPTIONS.values()]
        super().__init__(name, params=params, help=text, short_help=declared.about)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, options in SECTIONS.items():
            records = [each.get_help_record(ctx) for each in options if self.declared.takes(each)]
            if records:
                with formatter.section(heading):
                    formatter.write_dl([record for record in records if record])

    def invoke(self, ctx: click.Context) -> None:
        for name, option in OPTIONS.items():
            if ctx.params[name] is not None and not self.declared.takes(option):
                takers = ", ".join(key for key, each in SUBCOMMANDS.items() if each.takes(option))
                raise BootjackError(
                    f"{option.flag} does not apply to {self.name}. It is for {takers}."
                )
        carry_out(Request(self.declared, ctx.params), ctx.obj)


class _Group(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(SUBCOMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> Any:
        if (name := cmd_name.replace("_", "-")) not in SUBCOMMANDS:
            raise unknown("command", cmd_name, SUBCOMMANDS)
        return _Command(SUBCOMMANDS[name])


@click.group(
    cls=_Group,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog=_examples([(name, SUBCOMMANDS[name].examples[0]) for name in _FIRST_EXAMPLES])
    + "\n\nFor a command's options, run 'bootjack COMMAND --help'.",
)
@click.version_option(package_name="bootjack", message="bootjack %(version)s")
def bootjack() -> None:
    """Bootstrap a model or a statistic from a data file, and see what prior it implies."""
