"""The subcommands. Each is declared in a file here, and listed below."""

from bootjack.cli.subcommands import models, show, stat

SUBCOMMANDS = {each.name: each for each in (*models.MODELS, stat.STAT, show.SHOW)}
