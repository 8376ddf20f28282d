"""`lptviz diff`: what differs between two models, or between two targets on one."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from contextlib import redirect_stdout
from pathlib import Path

from lpt import ModelError
from lpt.analysis.differences import diff
from lpt.targets import find_target
from lptviz.cli import options
from lptviz.cli.findings import show_briefly
from lptviz.cli.models import open_model
from lptviz.cli.terminal import CHECK_FAILED, DONE, say
from lptviz.draw.words import setting
from lptviz.findings.differences import SIDES, differences


def add_options(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="A", help=options.MODEL_HELP)
    parser.add_argument("other", nargs="?", type=Path, metavar="B", help="by default A again")
    parser.add_argument("--against", metavar="TARGET", help="the target of B; by default that of A")
    parser.add_argument("--json", action="store_true", help="one JSON object")
    options.cpu(parser)
    options.shape(parser)
    options.inputs(parser)


def run(arguments: Namespace) -> int:
    if not (arguments.other or arguments.against):
        raise ModelError("diff needs a second model, or --against TARGET")
    against = arguments.against and find_target(arguments.against).name
    paths = arguments.model, arguments.other or arguments.model
    # What a user's rule prints must not spoil the JSON.
    with redirect_stdout(sys.stderr if arguments.json else sys.stdout):
        first = open_model(arguments)
        if arguments.other:
            for_second = Namespace(**vars(arguments) | {"target": against or first.target.name})
            second = open_model(for_second, arguments.other)
        else:
            second = first.rerun(target=against)
        found = diff(first, second)
    if arguments.json:
        print(json.dumps(found.as_json()))
    else:
        for side, path, each in zip(SIDES, paths, (first, second), strict=True):
            say(f"{side} = {path} · {setting(each)}", "bold")
        show_briefly(differences(found))
    return CHECK_FAILED if found.found else DONE
