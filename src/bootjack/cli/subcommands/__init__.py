"""The subcommands. Each is declared in a file here, and listed below."""

from bootjack.cli.subcommands import mediation, models, show, stat, treatment

SUBCOMMANDS = {
    each.name: each
    for each in (
        *models.MODELS,
        treatment.TREATMENT_EFFECT,
        mediation.MEDIATION,
        stat.STAT,
        show.SHOW,
    )
}
