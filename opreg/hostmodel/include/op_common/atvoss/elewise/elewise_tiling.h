// atvoss's element-wise tiling, with the names of opbase's header. It compiles, and refuses when it is called.
#pragma once

#include "exe_graph/runtime/tiling_context.h"
#include "op_common/atvoss/elewise/elewise_base_struct.h"
#include "op_common/atvoss/refusal.h"
#include "op_common/log/log.h"
#include "register/tilingdata_base.h"

namespace Ops::Base {

using namespace optiling;

struct ElewiseCompileInfo {
    uint64_t coreNum = 0;
    uint64_t ubSize = 0;
};

class ElewiseBaseTiling {
public:
    explicit ElewiseBaseTiling(gert::TilingContext*) {}

    template <class Dag, bool checksShape = true, class Data>
    ge::graphStatus DoTiling(Data&, int64_t = 0, int64_t = 0)
    {
        Refuse();
    }
    template <class Dag, bool checksShape = true, class Data>
    ge::graphStatus DoTiling4Bits(Data&, int64_t = 0, int64_t = 0)
    {
        Refuse();
    }
    template <class Dag, bool checksShape = true>
    ge::graphStatus DoTiling24B(int64_t = 0, int64_t = 0)
    {
        Refuse();
    }
    template <class Dag, bool checksShape = true>
    ge::graphStatus DoTiling32B(int64_t = 0, int64_t = 0)
    {
        Refuse();
    }
    template <class T>
    void SetScalar(T)
    {
        Refuse();
    }
    int64_t GetBlockDim() const { Refuse(); }
    int64_t GetNumBlocks() { Refuse(); }

private:
    [[noreturn]] static void Refuse() { opreg::host::RefuseAtvoss("ElewiseBaseTiling"); }
};

}  // namespace Ops::Base
