from collections import Counter

from tests.agreement.generator import cases
from tests.hazards.round_trip import DIFFERS, EQUAL, OPENVINO_FAILS, outcomes


def test_rewritten_graphs_give_their_originals_outputs_in_openvino(openvino, tmp_path):
    kinds = Counter()
    for case in cases(seed=7, count=40):
        for target, kind, detail in outcomes(case, openvino, tmp_path):
            assert kind != DIFFERS, f"{case.recipe}, under {target}: {detail}"
            kinds[kind] += 1
    assert kinds[EQUAL] >= 70 and kinds[OPENVINO_FAILS] <= 6, kinds
