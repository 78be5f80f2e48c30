"""Names of libraries, and symbols as the Itanium C++ ABI mangles them."""

import pytest

from bccheck.readers import symbols


@pytest.mark.parametrize(
    ("library", "is_pytorchs", "platform"),
    [
        ("libc10.so", True, ""),
        ("libtorch_cpu.so.2.13", True, ""),
        ("libc10_cuda.so", True, "CUDA"),
        ("libtorch_cuda_linalg.so", True, "CUDA"),
        ("libtorch_hip.so", True, "ROCm"),
        ("libc10_xpu.so", True, "XPU"),
        ("libtorchaudio.so", False, ""),
        ("libc10_cuda.so.bak", False, ""),
    ],
)
def test_whose_a_library_is(library, is_pytorchs, platform):
    assert symbols.is_pytorchs_library(library) is is_pytorchs
    assert symbols.platform_of(library) == platform


@pytest.mark.parametrize(
    ("symbol", "name", "is_pytorchs"),
    [
        ("_ZN3c104warnEi", "c10::warn", True),
        ("_ZNK2at10TensorBase8data_ptrIfEEPT_v", "at::TensorBase::data_ptr", True),
        ("_ZThn8_N4c10d4Work4waitEv", "c10d::Work::wait", True),
        ("_ZN3c105ErrorD1Ev", "c10::Error", True),
        ("_ZN3c10lsERSoRKNS_6DeviceE", "c10::operator<<", True),
        ("_ZNK3c106SymIntmlERKS0_", "c10::SymInt::operator*", True),
        ("_ZN3c10rmERKNS_6SymIntEi", "c10::operator", True),
        ("_Z12THPDtype_Newi", "THPDtype_New", True),
        ("_Z7THPWrap6Tensor", "THPWrap", True),
        ("aoti_torch_get_dim", "aoti_torch_get_dim", True),
        (
            "_ZN8pybind116detail11type_casterIN2at6TensorEE1fEv",
            "pybind11::detail::type_caster",
            True,
        ),
        ("_ZN8pybind116detail11type_casterIiE4loadEb", "pybind11::detail::type_caster", False),
        ("_ZN10torch_mine1fEv", "torch_mine::f", False),
        ("_Z2ati", "at", False),
        ("_ZNSt3mapixEv", "_ZNSt3mapixEv", False),
        ("_ZNlsEv", "_ZNlsEv", False),
        ("malloc", "malloc", False),
    ],
)
def test_the_name_in_a_symbol_and_whose_it_is(symbol, name, is_pytorchs):
    assert symbols.parts_of(symbol) == name.split("::")
    assert symbols.is_pytorchs_symbol(symbol) is is_pytorchs


def test_a_length_has_at_most_four_digits():
    assert symbols.parts_of(f"_Z1000{'a' * 1000}v") == ["a" * 1000]
    assert symbols.parts_of("_Z00012a") == ["2"]


@pytest.mark.parametrize(
    ("symbol", "is_old"),
    [
        ("_ZN3c103sayESs", True),
        ("_ZN3c105ErrorC2ESs", True),
        ("_Z1fSsN2at6TensorE", True),
        ("_Z1fRKS1_Ss", True),
        ("_Z1fIiiiEvT1_Ss", True),
        ("_Z1fS12_Ss", True),
        ("_ZN3c103sayENSt7__cxx1112basic_stringIcEE", False),
        ("_ZN3c106useSslEv", False),
        ("_Z2Ssv", False),
        ("_Z12long_name_Ssv", False),
        ("useSsl", False),
    ],
)
def test_the_string_of_the_old_abi(symbol, is_old):
    assert symbols.has_old_string(symbol) is is_old
