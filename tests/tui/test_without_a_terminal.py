import re

import pytest

from lptviz.cli import main
from lptviz.course import samples
from tests.corpus import SAMPLES


@pytest.mark.parametrize("arguments", [[], ["demo"]])
def test_the_samples_are_listed(capsys, arguments):
    assert main(arguments) == 0
    printed = capsys.readouterr().out
    assert all(sample.name in printed and sample.title in printed for sample in samples())


@pytest.mark.parametrize("arguments", [["demo", "mat-mul"], [str(SAMPLES / "mat-mul.json")]])
def test_a_model_gets_its_report(capsys, arguments):
    assert main(arguments) == 0
    assert "int8 1/1" in capsys.readouterr().out


def test_a_misspelt_sample_is_offered_the_nearest(capsys):
    assert main(["demo", "clmap"]) == 2
    assert re.search("did you mean .?clamp", capsys.readouterr().err)
