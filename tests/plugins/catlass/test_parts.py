"""opreg's own guard around CATLASS's grouped kernels, run around a kernel that only reports the list it gets."""

import random
import subprocess
from importlib.resources import files

import numpy as np

CORES, ROWS = 2, 100

PROGRAM = """
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "acl/acl.h"
#include "kernel_operator.h"

#define CATLASS_DEVICE __aicore__ inline
using ElementGroupList = int64_t;
#include "clamped_groups.h"

struct Shape {
    __aicore__ inline uint32_t m() const { return ROWS; }
};

struct Reporter {
    struct Arguments {
        uint32_t problemCount;
        uint8_t *list, *seen;
    };
    struct Params {
        Shape problemShape;
        uint32_t problemCount;
        __gm__ int64_t *ptrGroupList, *seen;
    };
    static size_t GetWorkspaceSize(const Arguments&) { return 7; }
    static Params ToUnderlyingArguments(const Arguments& args, uint8_t*)
    {
        return {{}, args.problemCount, (__gm__ int64_t*)args.list, (__gm__ int64_t*)args.seen};
    }
    __aicore__ inline void operator()(const Params& params)
    {
        const int64_t core = AscendC::GetBlockIdx() + (g_coreType == AscendC::AIV ? CORES : 0);
        AscendC::GlobalTensor<int64_t> list, seen;
        list.SetGlobalBuffer(params.ptrGroupList);
        seen.SetGlobalBuffer(params.seen + core * params.problemCount);
        for (uint32_t group = 0; group < params.problemCount; ++group) {
            seen.SetValue(group, list.GetValue(group));
        }
        AscendC::DataCacheCleanAndInvalid<int64_t, AscendC::CacheLine::ENTIRE_DATA_CACHE>(seen);
    }
};
using Guarded = ClampedGroups<Reporter>;

__global__ __aicore__ void Enter(Guarded::Params params)
{
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    Guarded kernel;
    kernel(params);
}

uint8_t* Allocate(size_t bytes)
{
    void* memory = nullptr;
    aclrtMalloc(&memory, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
    return static_cast<uint8_t*>(memory);
}

int main(int count, char** words)
{
    aclInit(nullptr);
    aclrtSetDevice(0);
    std::vector<int64_t> list, seen(3 * CORES * (count - 1));
    for (int i = 1; i < count; ++i) {
        list.push_back(std::atoll(words[i]));
    }
    const size_t bytes = 8 * list.size(), all = 8 * seen.size();
    const Guarded::Arguments args{{static_cast<uint32_t>(list.size()), Allocate(bytes), Allocate(all)}, CORES};
    aclrtMemcpy(args.inner.list, bytes, list.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE);
    Enter<<<CORES, nullptr, nullptr>>>(Guarded::ToUnderlyingArguments(args, Allocate(Guarded::GetWorkspaceSize(args))));
    const aclError status = aclrtSynchronizeDevice();
    aclrtMemcpy(seen.data(), all, args.inner.seen, all, ACL_MEMCPY_DEVICE_TO_HOST);
    for (const int64_t each : seen) {
        std::printf("%ld\\n", static_cast<long>(each));
    }
    return status;
}
"""


def test_every_core_sees_a_list_that_rises_and_stays_within_the_rows(project):
    project.write("guard.asc", PROGRAM)
    project.write(
        "clamped_groups.h", (files("opreg_plugins.catlass") / "templates/parts/ClampedGroups.j2").read_text()
    )
    sizes = (f"-DCORES={CORES}", f"-DROWS={ROWS}")
    project.opreg("compile", "guard.asc", "-o", "guard", "--npu-arch=dav-2201", "-O0", *sizes)
    draw = random.Random(0)
    # Whole cache lines of entries, so that the cores' reports share none.
    wandering = [group + draw.randint(-20, 20) for group in range(136)]
    for entries in ([-(2**62), 3, 3, 2, 2**32 + 5, 7, 2**62, 0], wandering):
        run = subprocess.run(
            [project.root / "guard", *map(str, entries)], capture_output=True, text=True, check=False
        )
        assert (run.returncode, run.stderr) == (0, "")
        expected = np.maximum.accumulate(np.clip(entries, 0, ROWS)).tolist()
        assert list(map(int, run.stdout.split())) == expected * 3 * CORES
