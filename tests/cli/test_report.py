import json

import pytest

from tests import graphs


def test_json_has_the_fixed_fields(lptviz, troubled):
    status, out, err = lptviz("report", troubled, "--json")
    report = json.loads(out)
    assert (status, err) == (0, "")
    assert (report["version"], report["model"], report["target"]) == (1, str(troubled), "openvino")
    assert {"rule": "decompose", "node": "fq"} in report["steps"]
    rejection = next(each for each in report["rejections"] if each["node"] == "relu")
    assert rejection.items() >= {"rule": "relu", "code": "zero-point", "kind": "math"}.items()
    assert "128" in rejection["message"]
    assert report["layers"] == [
        {
            "name": "conv",
            "op": "Convolution",
            "verdict": "float",
            "input_types": ["f32", "f32"],
            "macs": 4 * 4 * 5 * 5,
            "cause": 0,
        }
    ]
    (cause,) = report["causes"]
    assert (cause["code"], cause["nodes"], cause["layers"]) == ("zero-point", ["relu"], ["conv"])
    assert cause["fixes"]


def test_an_unreadable_model_does_not_stop_the_others(lptviz, healthy, troubled, tmp_path):
    missing = tmp_path / "missing.xml"
    status, out, err = lptviz("report", healthy, missing, troubled, "--json")
    first, second, third = map(json.loads, out.splitlines())
    assert status == 2
    assert [each["model"] for each in (first, second, third)] == [
        str(each) for each in (healthy, missing, troubled)
    ]
    assert set(second) == {"model", "error"}
    assert err == f"lptviz: {missing}: no such file\n"


@pytest.mark.parametrize(("percent", "status"), [("0", 0), ("50", 0), ("50.1", 1), ("100%", 1)])
def test_the_gate_counts_layers(lptviz, saved, percent, status):
    half = graphs.document(
        graphs.parameter(),
        graphs.quantizer("fq", "x"),
        graphs.convolution("first", "fq"),
        graphs.convolution("second", "first"),
    )
    outcome = lptviz("report", saved(half), "--min-int8", percent)
    assert outcome.status == status
    assert "int8 1/2" in outcome.out


def test_an_unquantized_model_gets_one_sentence(lptviz, saved):
    layers = [
        graphs.node(f"conv{index}", "Convolution", "x", [[[[1]]] * 4] * 4) for index in range(9)
    ]
    out = lptviz("report", saved(graphs.document(graphs.parameter(), layers))).out
    assert out.splitlines()[2:] == ["The model is not quantized, so every layer runs in float."]


def test_without_a_terminal_a_model_gets_the_report(lptviz, troubled):
    assert lptviz(troubled) == lptviz("report", troubled)
    assert "int8 0/1" in lptviz(troubled).out


def test_the_target_is_the_option_else_the_files_own(lptviz, saved):
    model = saved(graphs.two_branches() | {"target": "ideal"})
    assert json.loads(lptviz("report", model, "--json").out)["target"] == "ideal"
    chosen = lptviz("report", model, "--json", "--target", "openvino-2020")
    assert json.loads(chosen.out)["target"] == "openvino-2020"


def test_names_cannot_steer_the_terminal(lptviz, saved):
    name = "\x1b[2J[bold]\n\x07\u202erelu"
    text = json.dumps(graphs.relu_after_signed_codes()).replace('"relu"', json.dumps(name))
    model = saved(json.loads(text))
    for command in (("report", model), ("why", model, "conv"), ("verify", model)):
        out = lptviz(*command).out
        assert all(character.isprintable() for character in out.replace("\n", ""))
    assert "[bold]" in lptviz("report", model).out
