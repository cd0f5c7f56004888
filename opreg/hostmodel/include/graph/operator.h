// The graph compiler's operators. Only that compiler makes one, so functions that take one compile and never run.
#pragma once

#include "graph/ge_error_codes.h"
#include "graph/tensor.h"
#include "graph/types.h"

namespace ge {

// The readers in GE's graph/operator.h. Their results are those for a name that the operator lacks.
class Operator {
public:
    Operator() = delete;

    std::string GetName() const { return {}; }
    std::string GetOpType() const { return {}; }
    graphStatus GetName(AscendString&) const { return GRAPH_FAILED; }
    graphStatus GetOpType(AscendString&) const { return GRAPH_FAILED; }
    size_t GetInputsSize() const { return 0; }
    size_t GetOutputsSize() const { return 0; }
    TensorDesc GetInputDesc(uint32_t) const { return {}; }
    TensorDesc GetInputDesc(const std::string&) const { return {}; }
    TensorDesc GetInputDescByName(const char*) const { return {}; }
    TensorDesc GetOutputDesc(uint32_t) const { return {}; }
    TensorDesc GetOutputDesc(const std::string&) const { return {}; }
    TensorDesc GetOutputDescByName(const char*) const { return {}; }

    template <typename Value>
    graphStatus GetAttr(const std::string&, Value&) const
    {
        return GRAPH_FAILED;
    }
};

}  // namespace ge
