"""Steps that treat the signal in each spectrum."""

from mstools.cli.steps import StepOption

OPTIONS = [
    StepOption("--tic", help="Divide each spectrum by its total intensity."),
    StepOption("--max", help="Divide each spectrum by its highest value."),
    StepOption("--sqrt", help="Take the square root."),
    StepOption("--log", help="Take the natural logarithm of 1 + x."),
    StepOption(
        "--standardize",
        "--standardise",
        help="Scale each feature to mean 0 and variance 1. Learned: redone in each fit.",
    ),
]
