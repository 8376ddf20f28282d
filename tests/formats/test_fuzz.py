from tests.formats.fuzz import fuzz


def test_a_mutated_model_gives_a_graph_or_a_model_error(tmp_path):
    outcomes, failures = fuzz(tmp_path, seed=0, count=800)
    assert not [trace for _, _, trace in failures]
    for suffix in ".json", ".xml", ".onnx":
        assert outcomes[suffix, "refused"] > 20 and outcomes[suffix, "saved"] > 10
