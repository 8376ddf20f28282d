"""The fixer that the options of `why` and `fix` ask for."""

from __future__ import annotations

from argparse import Namespace

from lpt import Rewriter
from lpt.analysis.fixes import Fixer
from lpt.analysis.inputs import Samples


def make_fixer(arguments: Namespace, rewriter: Rewriter, samples: Samples | None) -> Fixer:
    inputs = samples.first() if samples else None
    percent = arguments.max_error
    return Fixer(rewriter, inputs, None if percent is None else percent / 100, cpu=arguments.cpu)
