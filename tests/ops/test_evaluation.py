import tracemalloc

import numpy as np
import pytest

from lpt.errors import MissingDataError, ModelError
from lpt.graph import Constant, Graph, Node, Opaque, Value
from lpt.ops import Case, evaluate, evaluate_cases, evaluate_nodes, make_node, run


def chain(x, *steps):
    """A graph from `x` to `y`. A step is an operation and its further inputs."""
    nodes = [Node("x", "Parameter", (), (x,))]
    for index, (op, *rest) in enumerate(steps):
        inputs = [
            nodes[-1].output,
            *(c if isinstance(c, Constant) else Constant.of(c) for c in rest),
        ]
        nodes.append(make_node(f"n{index}", op, inputs))
    return Graph([*nodes, make_node("result", "Result", [nodes[-1].output], {"name": "y"})])


def test_an_input_goes_by_either_name_and_takes_its_declared_type():
    graph = chain(Value("u8", (-1, 2), names=("image",)), ("Multiply", 0.5))
    for name in "x", "image":
        y = evaluate(graph, {name: [[1, 255.0]]})["y"]
        assert (y.dtype, y.tolist()) == ("f4", [[0.5, 127.5]])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({}, "no values are given for the input x"),
        ({"z": [1, 2]}, "no input z; its inputs are: x"),
        ({"x": [1, 2, 3]}, "needs the shape 2, not 3"),
        ({"x": [1, 256]}, "is u8, which cannot hold 256"),
        ({"x": [1, 0.5]}, "is u8, which cannot hold 0.5"),
        ({"x": ["a", "b"]}, "needs numbers"),
        ({"x": [1, [2]]}, "is no array"),
    ],
)
def test_bad_inputs_are_named(inputs, message):
    with pytest.raises(ModelError, match=message):
        evaluate(chain(Value("u8", (2,)), ("Relu",)), inputs)


def test_failures_name_their_node():
    with pytest.raises(
        ModelError, match=r"n0 \(GatherND\): index 5 is out of range for a length of 2"
    ):
        evaluate(chain(Value("f32", (-1,)), ("GatherND", [5])), {"x": [1, 2]})
    with pytest.raises(ModelError, match=r"n0 \(Add\): the shapes 2 and 3 do not broadcast"):
        evaluate(chain(Value("f32", (-1,)), ("Add", [1, 2, 3])), {"x": [1, 2]})
    with pytest.raises(MissingDataError, match="n0"):
        evaluate(chain(Value("f32", ()), ("Add", Constant("f32", (), None))), {"x": 1})


def test_an_opaque_node_matters_only_if_it_is_needed():
    x, odd = Value("f32", ()), Value("f32", ())
    relu = make_node("relu", "Relu", [x])
    nodes = [Node("odd", "Oddity", (x,), (odd,), opaque=Opaque("json")), relu]
    assert evaluate_nodes(nodes, {x: np.float32(-1)}, [relu.output]) == [0]
    with pytest.raises(ModelError, match="odd: cannot evaluate the unknown operation Oddity"):
        evaluate_nodes(nodes, {x: np.float32(-1)}, [odd])


def test_a_part_of_a_graph_runs_at_another_size():
    graph = chain(Value("f32", (1, 1, 224)), ("Relu",), ("Convolution", [[[1.0, 2.0]]]))
    given = {graph["n0"].output: np.array([[[-1, 1, 2]]], "f4")}
    assert evaluate_nodes(graph, given, [graph["n1"].output])[0].tolist() == [[[1, 5]]]


def test_an_output_is_never_a_view_of_an_input():
    x = np.zeros(4, "f4")
    y = evaluate(chain(Value("f32", (4,)), ("Reshape", [2, 2])), {"x": x})["y"]
    assert not np.shares_memory(x, y)


def test_intermediate_values_are_freed():
    x = np.ones(1 << 18, "f4")
    graph = chain(Value("f32", x.shape), *[("Add", 1.0)] * 100)
    tracemalloc.start()
    y = evaluate(graph, {"x": x})["y"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert y[0] == 101
    assert peak < 5 * x.nbytes


@pytest.mark.parametrize("shape", [(1,), (-1,)])
@pytest.mark.parametrize(
    "step", [("Broadcast", [10**12]), ("Tile", [10**12]), ("Pad", [0], [10**12])]
)
def test_a_huge_tensor_is_refused(shape, step):
    with pytest.raises(
        ModelError, match=r"n0 .* elements, and evaluation is limited to 2,147,483,648"
    ):
        evaluate(chain(Value("f32", shape), step), {"x": [1]})


def test_a_huge_constant_is_not_folded():
    def count_to(stop):
        return make_node("n", "Range", [Constant.of(n) for n in (0, stop, 1)]).output

    assert count_to(3).constant.array.tolist() == [0, 1, 2]
    assert (count_to(10**12).shape, count_to(10**12).constant) == ((10**12,), None)


def test_cases_share_each_result_until_they_differ():
    x = Value("f32", (2,))
    weights = make_node("weights", "Negative", [Constant.of([1.0, 2.0])])
    first = make_node("first", "Relu", [x])
    last = make_node("last", "Add", [first.output, weights.output])
    one, other, ran = np.float32([1, -1]), np.float32([3, 4]), []
    cases = [Case({x: one}), Case({x: one}, {last: lambda a, b: [a - b]}), Case({x: other})]

    def counting(node, arrays):
        ran.append(node.name)
        return run(node, arrays)

    found = evaluate_cases([weights, first, last], cases, [last.output], run=counting)
    assert [each.tolist() for (each,) in found] == [[0, -2], [2, 2], [2, 2]]
    assert ran == ["first", "first", "weights", "last", "last"]
