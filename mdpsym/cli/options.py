"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated, get_args

import typer

from mdpsym.cli.declare import Option, switch
from mdpsym.cli.env_args import key_and_value
from mdpsym.options import Weighting

ModelArgument = Annotated[
    str, typer.Argument(metavar="MODEL", help="A file, - for standard input, sample:NAME or gym:ID.")
]


def _steps(typed: str) -> int | str:
    return int(typed) if typed.isdecimal() else typed


# Each name is a field of `output.Outputs`.
OUTPUT_OPTIONS = {
    "json": switch("Print one JSON document and nothing else."),
    "output": Option(Path, "FILE", "Write the JSON to a file."),
    "plot": Option(Path, "FILE", "Draw it: .png, .svg or .pdf."),
    "html": Option(Path, "FILE", "Write one self-contained page."),
    "verbose": switch("Show which solvers were chosen, and why.", "--verbose", "-v"),
}

NETWORK_OPTIONS = {
    "learner": Option(str, "table|network", "What learns. A network needs the extra `deep`."),
    "hidden": Option(str, "A,B", "network: the widths of the layers. Default: 32,32."),
    "activation": Option(str, "tanh|relu", "network. Default: tanh."),
    "optimizer": Option(str, "sgd|adam", "network. Default: adam. Default step sizes: 0.02 and 0.001."),
    "observations": Option(
        str, "FILE|one-hot", "network: its inputs. Default: the model's, its grid, or one-hot."
    ),
}

# Each name is a key of `Options`.
MODEL_OPTIONS = {
    "gamma": Option(float, "X", "The discount. Default: the model's, else 0.99."),
    "policy": Option(str, "FILE|uniform|optimal", "Default: the model's, else uniform."),
    "q_table": Option(str, "FILE", "Act greedily on these values, [state][action]."),
    "epsilon": Option(float, "X", "Mix the policy with this share of the uniform one."),
    "temperature": Option(float, "X", "Softmax over the optimal or given Q."),
    "ties": Option(str, "first|split", "Which of the best actions to take. Default: first."),
    "start": Option(str, "STATE|FILE|uniform", "Where episodes start. Default: the model's, else uniform."),
    "terminal": Option(
        str, "A,B|none", "The terminal states. Default: the model's, else the absorbing ones."
    ),
    "episodes": Option(str, "stop|continue", "Whether TD bootstraps across a reset. Default: stop."),
    "time_limit": Option(
        str, "N|none", "Cut each episode after N steps. Default: the model's or environment's.", parse=_steps
    ),
    "lambda_": Option(float, "X", "Use TD(λ). 1 is Monte Carlo."),
    "n_step": Option(int, "N", "Use n-step TD."),
    "weighting": Option(
        str,
        "KIND|FILE",
        f"μ: {', '.join(get_args(Weighting))} or a file. Default: the model's, else stationary.",
    ),
    "behavior": Option(str, "FILE|uniform", "Take μ from this policy (off-policy TD)."),
    "action_values": switch("Learn Q over state-action pairs (SARSA, critics)."),
    "features": Option(str, "FILE|none", "Learn through these features or this Jacobian, [state][feature]."),
    "kernel": Option(str, "FILE", "Learn through this kernel Θ, [state][state]."),
    "env_args": Option(
        list[str],
        "KEY=VALUE",
        "An argument for a gym: environment. Repeatable.",
        ("--env-arg",),
        lambda pairs: dict(map(key_and_value, pairs)),
    ),
    "rollout": Option(
        int, "N", "Sample an environment for N steps. Default: 100,000, if it has no exact model."
    ),
    "bins": Option(
        int, "K", "Bins on each axis of continuous observations. Default: as many as the data fill."
    ),
    "columns": Option(
        str, "state=A,next=B,…", "Which column of a list or log is which. Default: by the header."
    ),
    "axes": Option(str, "ORDER", "An array's order of state, action and next: san, asn, sna, nsa, sn or ns."),
    "normalize": switch("Scale each row to sum to 1."),
    "substochastic": switch("What a row lacks is the chance that the episode ends."),
    "input_format": Option(str, "NAME", "The file's format, if its name and content do not tell."),
    "seed": Option(int, "N", "Seed for the random choices. Default: 0."),
}
