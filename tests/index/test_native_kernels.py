"""The uses that the `dispatch:` entries of `native_functions.yaml` give."""

from contextlib import ExitStack

from bccheck.common import limits
from bccheck.index.run import Index
from bccheck.inputs.loader import Loader
from bccheck.model.facts import Role
from bccheck.readers.options import SourceOptions
from tests.helpers import write

NOT_FOUND = "no plain definition of its function is found; a macro or a generator may write it"


def test_each_key_gets_its_definitions_or_the_reason_for_none(monkeypatch):
    monkeypatch.setattr(limits, "CODE_BYTES", 200)
    definition = "namespace at::native {\nvoid f_cpu(const Tensor& x) {}\n}\n"
    write(
        {
            "native_functions.yaml": """\
                - func: f.x(Tensor x) -> ()
                  dispatch: {CPU: f_cpu, CUDA: f_cuda}
                - func: g(Tensor x) -> ()
                  structured: True
                  dispatch: {CPU: g_out}
                """,
            "b.cpp": definition,
            "a.cpp": definition,
            "f.cu": definition.replace("f_cpu", "f_cuda") + "\n" * 200,
        }
    )
    found = Loader(Index, ExitStack()).load(".", SourceOptions(), with_uses=True).with_uses(None)
    uses = [use for use in found.uses if use.role is Role.NATIVE]
    assert [(u.op, u.dispatch_key, u.source, str(u.location), u.reason) for u in uses] == [
        ("aten::f.x", "CPU", "f_cpu", "a.cpp:2", ""),
        ("aten::f.x", "CPU", "f_cpu", "b.cpp:2", ""),
        ("aten::f.x", "CUDA", "f_cuda", "native_functions.yaml:1", NOT_FOUND),
        ("aten::g", "CPU", "g_out", "native_functions.yaml:3", "it is structured"),
    ]
    assert [use.kernel is not None for use in uses] == [True, True, False, False]
