"""`show`, which reads a saved run."""

from bootjack.cli.request import Subcommand

SHOW = Subcommand(
    "show",
    "Read a run that --save wrote.",
    "It needs no data, except for effects, ratios and influence.",
    ("run",),
    {"data", "effects", "ratios", "willingness_to_pay"},
    ["run.bj --level 0.9 --method bca", "run.bj --implied-prior --report report.html"],
    None,
)
