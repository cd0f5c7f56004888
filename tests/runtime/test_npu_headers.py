"""opreg's beliefs about ACL, HCCL and torch_npu, against the real headers and library in PyPI's torch-npu.

TORCH_NPU_FOLDER names that package's unpacked folder: see .ci/run.
"""

import ctypes
import os
import re
import subprocess
from pathlib import Path

import pytest

from opreg.hostmodel import MODEL_INCLUDE
from opreg.runtime import acl, communicator
from opreg.toolchain import torch_binding

REPOSITORY = Path(__file__).parents[2]
MODEL_ACL = MODEL_INCLUDE / "acl/acl.h"
STANDIN_HCCL = REPOSITORY / "plugins/apace/standin/apace_standin/hccl.h"
MODEL_ACLNN = REPOSITORY / "plugins/ascendc/aclnn/host_include/aclnn/acl_meta.h"
NAME = r"\b(?:acl[a-z]*[A-Z]\w*|ACL_\w+|Hccl\w+|HCCL_\w+)"
# CANN declares these in headers that torch-npu does not carry. The last is a variable of the environment.
ELSEWHERE = {"HcclGetHcclBuffer", "HcclChannelAcquire", "HCCL_EXEC_TIMEOUT"}
# The errors that Python explains, in its order.
EXPLAINED = """
    INVALID_PARAM UNINITIALIZE RT_PARAM_INVALID RT_INVALID_DEVICEID RT_CONTEXT_NULL RT_STREAM_CONTEXT BAD_ALLOC
    RT_FEATURE_NOT_SUPPORT RT_MEMORY_ALLOCATION RT_NO_DEVICE RT_INTERNAL_ERROR RT_AICORE_TIMEOUT RT_AICORE_EXCEPTION
    RT_DEV_SETUP_ERROR RT_VECTOR_CORE_TIMEOUT RT_VECTOR_CORE_EXCEPTION RT_STREAM_SYNC_TIMEOUT RT_DRV_INTERNAL_ERROR
"""
DESCRIPTORS = ("Tensor", "TensorList", "Scalar", "IntArray", "FloatArray", "BoolArray")


@pytest.fixture(scope="module")
def package():
    if not os.environ.get("TORCH_NPU_FOLDER"):
        pytest.skip("TORCH_NPU_FOLDER is not set")
    return Path(os.environ["TORCH_NPU_FOLDER"])


@pytest.fixture(scope="module")
def real(package):
    """The start of a unit that sees the real headers."""
    include = package / "include"
    text = '#include "acl/acl.h"\n#include "acl/error_codes/rt_error_codes.h"\n#include "hccl/hccl.h"\n'
    return text, [f"-I{include}", f"-I{include}/third_party/acl/inc", f"-I{include}/third_party/hccl/inc"]


def code_of(path):
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(), flags=re.DOTALL)


def evaluate(headers, expressions, folder):
    """What C++ prints for each expression, after these headers."""
    text, flags = headers
    lines = [f"std::cout << ({each}) << '\\n';" for each in expressions]
    text += "#include <iostream>\n#include <typeinfo>\nint main() {\n" + "\n".join(lines) + "\n}\n"
    argv = ["g++", "-xc++", "-std=c++17", "-", *flags, "-o", folder / "probe"]
    done = subprocess.run(argv, input=text, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
    return dict(zip(expressions, subprocess.check_output([folder / "probe"], text=True).split(), strict=True))


def questions(names):
    """A constant's value, and the mangled type of anything else, which spells out a function's parameters."""
    return [f"static_cast<long>({name})" if name.isupper() else f"typeid({name}).name()" for name in names]


def model_headers(text):
    return text, [f"-I{MODEL_INCLUDE}"]


def test_the_host_models_acl_and_the_hccl_stand_in_declare_what_the_real_headers_do(real, tmp_path):
    names = sorted(set(re.findall(NAME, code_of(MODEL_ACL) + code_of(STANDIN_HCCL))) - ELSEWHERE)
    assert {"aclrtMemcpyAsync", "ACL_MEMCPY_DEVICE_TO_HOST", "HcclCommInitRootInfoConfig"} <= set(names)
    asked = [*questions(names), "sizeof(HcclRootInfo)"]
    asked += [
        f"typeid(decltype(HcclCommConfig::{field})).name()" for field in ("hcclBufferSize", "hcclWorldRankID")
    ]
    own = model_headers(f'#include "{MODEL_ACL}"\n#include "{STANDIN_HCCL}"\n')
    assert evaluate(own, asked, tmp_path) == evaluate(real, asked, tmp_path)


def test_a_wrong_signature_or_constant_would_show(real, tmp_path):
    text = code_of(MODEL_ACL).replace("aclrtSetDevice(int32_t", "aclrtSetDevice(uint32_t")
    text = text.replace("ACL_BF16 = 27", "ACL_BF16 = 28")
    asked = questions(["aclrtSetDevice", "ACL_BF16", "aclrtFree"])
    wrong, right = evaluate(model_headers(text), asked, tmp_path), evaluate(real, asked, tmp_path)
    assert [wrong[each] == right[each] for each in asked] == [False, False, True]


def test_every_name_in_opregs_cpp_is_among_those_compared(package):
    files = [file for top in ("opreg", "plugins", "operators") for file in (REPOSITORY / top).rglob("*")]
    sources = [file for file in files if file.suffix in (".h", ".hpp", ".cpp", ".asc", ".j2")]
    used = {name for file in sources for name in re.findall(NAME, code_of(file))}
    compared = set(re.findall(NAME, "".join(map(code_of, (MODEL_ACL, STANDIN_HCCL, MODEL_ACLNN)))))
    compared |= {f"acl{verb}{each}" for verb in ("", "Create", "Destroy") for each in DESCRIPTORS}
    # That unit is only ever compiled against the real headers.
    compared |= set(re.findall(NAME, code_of(torch_binding.FOLDER / "npu_queue.cpp")))
    assert used - compared - ELSEWHERE == set()


def test_aclnns_descriptors_are_made_as_torch_npu_makes_them(package, real, tmp_path):
    theirs = code_of(package / "include/third_party/op-plugin/op_plugin/utils/op_api_common_base.h")
    names = [f"acl{verb}{each}" for verb in ("Create", "Destroy") for each in DESCRIPTORS]
    text = real[0] + "".join(f"struct acl{each};\n" for each in DESCRIPTORS)
    text += "\n".join(re.search(rf"typedef [^;]*\(\*_{name}\)[^;]*;", theirs)[0] for name in names) + "\n"
    own = model_headers(f'#include "{MODEL_ACLNN}"\n')
    found = evaluate(own, [f"typeid(&{name}).name()" for name in names], tmp_path)
    wanted = evaluate((text, real[1]), [f"typeid(_{name}).name()" for name in names], tmp_path)
    assert list(found.values()) == list(wanted.values())


# How a function is called: for its result and each parameter, a pointer's depth or a value's kind, then its size.
SHAPE = """
#include <string>
#include <type_traits>
template <typename T> std::string Word()
{
    if constexpr (std::is_void_v<T>) return "v";
    else if constexpr (std::is_pointer_v<T>) return "*" + Word<std::remove_cv_t<std::remove_pointer_t<T>>>();
    else return (std::is_floating_point_v<T> ? "f" : "i") + std::to_string(sizeof(T));
}
template <typename F> struct Shape;
template <typename R, typename... P> struct Shape<R(P...)> {
    static std::string Text() { return (Word<R>() + ... + ("," + Word<P>())); }
};
"""


def word(kind):
    if kind in (ctypes.c_void_p, ctypes.c_char_p):
        return "*v" if kind is ctypes.c_void_p else "*i1"
    if issubclass(kind, ctypes._Pointer):
        return "*" + word(kind._type_)
    return ("f" if kind is ctypes.c_float else "i") + str(ctypes.sizeof(kind))


def test_python_calls_each_function_as_it_is_declared(real, tmp_path):
    wanted = {
        name: ",".join(
            ["*i1" if name in ("aclGetRecentErrMsg", "aclrtGetSocName") else "i4", *map(word, kinds)]
        )
        for name, kinds in acl._PARAMETERS.items()
    }
    wanted |= {"HcclGetRootInfo": f"i4,*i{communicator.ROOT_INFO_BYTES}", "HcclCommDestroy": "i4,*v"}
    found = evaluate(
        (real[0] + SHAPE, real[1]), [f"Shape<decltype({name})>::Text()" for name in wanted], tmp_path
    )
    assert dict(zip(wanted, found.values(), strict=True)) == wanted
    # A string that is only the name, or an attribute of a loaded library.
    call = r'(?:"|\bacl\.|\blibrary\.)((?:acl|aclrt|aclmdl|Hccl)[A-Z]\w*)\b(?![ <])'
    files = [file for top in ("opreg", "plugins") for file in (REPOSITORY / top).rglob("*.py")]
    callers = [text for file in files if re.search(r"ctypes|\bacl\.call", text := file.read_text())]
    assert {name for text in callers for name in re.findall(call, text)} == set(wanted)


def test_the_constants_in_python_and_the_native_kernel_are_right(real, tmp_path):
    pytest.importorskip("torch")
    from opreg.runtime import torch_npu

    policy = re.search(r"MALLOC_HUGE_FIRST = (\d+)", (torch_binding.FOLDER / "launch.h").read_text())
    assert int(policy[1]) == acl._MALLOC_HUGE_FIRST
    wanted = {
        "ACL_MEMCPY_HOST_TO_DEVICE": acl._HOST_TO_DEVICE,
        "ACL_MEMCPY_DEVICE_TO_HOST": acl._DEVICE_TO_HOST,
        "ACL_MEM_MALLOC_HUGE_FIRST": acl._MALLOC_HUGE_FIRST,
        "ACL_ERROR_REPEAT_INITIALIZE": acl._REPEAT_INITIALIZE,
        "ACL_FORMAT_ND": torch_npu._FORMAT_ND,
    }
    formats = ["ACL_FORMAT_NCHW", "ACL_FORMAT_ND", "ACL_FORMAT_NCDHW"]
    assert tuple(map(int, evaluate(real, formats, tmp_path).values())) == torch_npu._PLAIN_FORMATS
    wanted |= {f"ACL_ERROR_{name}": code for name, code in zip(EXPLAINED.split(), acl._MEANINGS, strict=True)}
    assert {name: int(value) for name, value in evaluate(real, list(wanted), tmp_path).items()} == wanted


@pytest.mark.slow
def test_the_npu_side_of_the_binding_compiles_and_links(package, tmp_path):
    torch = Path(pytest.importorskip("torch").__file__).parent
    words = [*torch_binding.queue_words(torch, package), "-Wall", "-Wextra", "-Werror", "-Wl,-z,defs"]
    subprocess.run(["g++", "-shared", "-fPIC", *words, "-o", tmp_path / "queue.so"], check=True)
