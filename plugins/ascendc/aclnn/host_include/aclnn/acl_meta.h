// ACLNN's types without CANN, so that a wrapper compiles on the host. No operator is behind them.
#ifndef OPREG_ACLNN_ACL_META_H
#define OPREG_ACLNN_ACL_META_H

#include "acl/acl.h"
#include "base/err_msg.h"

using aclnnStatus = int32_t;
struct aclOpExecutor;
struct aclTensor;

#define OPREG_DESCRIPTOR(name, ...)                                    \
    struct acl##name;                                                  \
    inline acl##name* aclCreate##name(__VA_ARGS__) { return nullptr; } \
    inline aclnnStatus aclDestroy##name(const acl##name*) { return 0; }

OPREG_DESCRIPTOR(Tensor, const int64_t*, uint64_t, aclDataType, const int64_t*, int64_t, aclFormat, const int64_t*, uint64_t, void*)
OPREG_DESCRIPTOR(TensorList, const aclTensor* const*, uint64_t)
OPREG_DESCRIPTOR(Scalar, void*, aclDataType)
OPREG_DESCRIPTOR(IntArray, const int64_t*, uint64_t)
OPREG_DESCRIPTOR(FloatArray, const float*, uint64_t)
OPREG_DESCRIPTOR(BoolArray, const bool*, uint64_t)

#define OPREG_ABSENT_OPERATOR(name)                                                           \
    template <typename... Arguments>                                                          \
    aclnnStatus name##GetWorkspaceSize(const Arguments&...)                                   \
    {                                                                                         \
        REPORT_INNER_ERR_MSG("", "it is one of CANN's operators, which the host model lacks"); \
        return -1;                                                                            \
    }                                                                                         \
    inline aclnnStatus name(void*, uint64_t, aclOpExecutor*, aclrtStream) { return -1; }

#endif
