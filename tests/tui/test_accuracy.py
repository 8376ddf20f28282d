"""Accuracy in the app."""

import numpy as np

from tests.analysis.accuracy import graphs
from tests.tui.driver import running


async def test_the_culprits_are_findings_beside_a_map_of_the_error(tmp_path):
    np.savez(tmp_path / "x.npz", **graphs.samples())
    model = graphs.written(tmp_path / "model.json", graphs.blocks(12))
    async with running(model, inputs=tmp_path / "x.npz") as app:
        await app.press("Q")
        await app.see("No one quantizer is to blame")
        await app.press("escape")
        assert "coloured by error" in app.pane("map")
        assert "1 outlier in 12 quantizers" in app.pane("findings")
        await app.press("1")
        assert app.session.selected.name.endswith("/wide")
        await app.press("I")
        await app.see("levels")


async def test_without_samples_nothing_is_measured(tmp_path):
    async with running(graphs.written(tmp_path / "model.json", graphs.blocks(1))) as app:
        await app.press("Q")
        await app.see("only the constants were checked")
