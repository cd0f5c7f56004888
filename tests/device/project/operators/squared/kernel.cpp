#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;

__aicore__ inline void Square(GM_ADDR x, GM_ADDR y, GM_ADDR scratch)
{
    using Operand = MatmulType<TPosition::GM, CubeFormat::ND, half>;
    TPipe pipe;
    TCubeTiling t;
    t.M = t.N = t.Ka = t.Kb = t.singleCoreM = t.singleCoreN = t.singleCoreK = t.baseM = t.baseN = t.baseK = 16;
    t.depthA1 = t.depthB1 = t.stepM = t.stepN = t.stepKa = t.stepKb = 1;
    t.dbL0A = t.dbL0B = t.dbL0C = t.isBias = t.iterateOrder = 0;
    Matmul<Operand, Operand, MatmulType<TPosition::GM, CubeFormat::ND, float>> product;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), product, &t);
    GlobalTensor<half> operand;
    GlobalTensor<float> result;
    operand.SetGlobalBuffer((__gm__ half*)x);
    result.SetGlobalBuffer((__gm__ float*)(GetSubBlockIdx() == 0 ? y : scratch));
    product.SetTensorA(operand);
    product.SetTensorB(operand);
    product.IterateAll(result);
    product.End();
}

extern "C" __global__ __aicore__ void squared(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, [[maybe_unused]] GM_ADDR tiling)
{
    Square(x, y, GetUserWorkspace(workspace));
}
