import json

import pytest

from tests import graphs


@pytest.fixture
def saved(tmp_path):
    def save(document, name="model.json"):
        (tmp_path / name).write_text(json.dumps(document), encoding="utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def healthy(saved):
    return saved(graphs.two_branches(), "healthy.json")


@pytest.fixture
def troubled(saved):
    return saved(graphs.relu_after_signed_codes(), "troubled.json")
