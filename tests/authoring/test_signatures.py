import inspect

import pytest

from properties.authoring import Lab, signatures, spec_errors

pytestmark = pytest.mark.any_langgraph


@pytest.mark.parametrize(
    "parameters", ["()", "(a, b=1)", "(a, /, b, c=None)", "(*a, b, c=0)", "(a=1, *, b, **c)"]
)
def test_parameters_are_read_as_python_reads_them(parameters):
    def shape(signature):
        return [(p.name, p.kind, p.default is p.empty) for p in signature.parameters.values()]

    function = eval(f"lambda {parameters[1:-1]}: None")
    assert shape(signatures.parse(parameters)) == shape(inspect.signature(function))


def test_a_call_has_to_fit_one_of_the_declarations():
    lab = Lab("own", "", author_file="own_lab.py")
    lab.step("", names="f(a: State) g")
    lab.step("", names="f(a, b, c=LIMIT)")
    for name, args in [("f", [1]), ("f", [1, 2]), ("g", [1])]:
        spec_errors.check_call(lab, name, args, {})
    with pytest.raises(TypeError, match=r"does not fit f\(a, b, c=LIMIT\): missing"):
        spec_errors.check_call(lab, "f", [], {})
