"""What bisheng takes beyond plain C++17, and public kernels rely on."""

import subprocess

from opreg.cli import main
from opreg.files.cpp.lexer import Source
from opreg.hostmodel.lookup import template_declarations

LIBRARY = """\
#if defined(__CCE__)
#include <kernel_operator.h>
#endif
using Floats = AscendC::LocalTensor<float>;
"""
PROGRAM = """\
#include "library.h"
#include <math.h>
#include "acl/acl.h"
static_assert(__LINE__ == 4);
static_assert(sizeof(sqrt(2.0f)) == 4 && sizeof(sqrt(2.0)) == 8);
struct Plan { uint32_t count; };
__global__ __vector__ void Run()
{
    REGISTER_TILING_DEFAULT(Plan);
    AscendC::LocalMemAllocator<> memory;
    Floats a = memory.Alloc<float>(64), b = memory.Alloc<float>(64), c = memory.Alloc<float>(64);
    auto mask = memory.Alloc<uint8_t>(32);
    Duplicate<float>(a, 6, 64);
    Duplicate<float>(b, 3, 64);
    const auto show = [&] { AscendC::printf("%.0f ", c.GetValue(63)); };
    const auto bits = [&] { AscendC::printf("%d", mask.GetValue(7) == 255); };
    c = a + b; show(); c = a - b; show(); c = a * b; show(); c = a / b; show();
    auto i = a.ReinterpretCast<int32_t>(), j = b.ReinterpretCast<int32_t>(), k = c.ReinterpretCast<int32_t>();
    k = i & j; show(); k = i | j; show();
    mask = a < b; bits(); mask = a > b; bits(); mask = a <= a; bits();
    mask = b >= a; bits(); mask = a == b; bits(); mask = a != b; bits();
}
int main()
{
    Run<<<1, nullptr, nullptr>>>();
    return aclrtSynchronizeStream(nullptr);
}
"""


def test_a_program_in_bishengs_dialect(tmp_path, monkeypatch):
    (tmp_path / "library.h").write_text(LIBRARY)
    (tmp_path / "run.asc").write_text(PROGRAM)
    monkeypatch.chdir(tmp_path)
    assert main(["compile", "run.asc", "-o", "run", "-O0", "--npu-arch=dav-2201"]) == 0
    assert subprocess.check_output(["./run"], text=True).strip() == "9 3 18 2 3 6 011001"


def test_only_unqualified_functions_are_declared():
    code = "template <int> struct Add; Add<1> a; AscendC::Cast<half>(x); o.Mul<1>(); ReduceSum<float>(t); Own<1>(t);"
    assert (
        template_declarations([Source(code)])
        == "template <typename T> void ReduceSum(::opreg::host::Never<T>);"
    )
