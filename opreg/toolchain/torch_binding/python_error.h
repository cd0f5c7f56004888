// Carries an exception of the Python binding's through torch's dispatcher, so that both bindings raise the same.
#ifndef OPREG_TORCH_PYTHON_ERROR_H
#define OPREG_TORCH_PYTHON_ERROR_H

#include <pybind11/detail/common.h>

#include "description.h"

namespace opreg::binding {

// torch.ops is a pybind11 function, which lets this type set Python's error. A caller in C++ sees a runtime_error.
class __attribute__((visibility("hidden"))) PythonError : public pybind11::builtin_exception {
public:
    explicit PythonError(const Raised& raised) : builtin_exception(raised.text), raised_(raised) {}

    void set_error() const override
    {
        PyErr_SetObject(static_cast<PyObject*>(raised_.type), static_cast<PyObject*>(raised_.value));
    }

private:
    Raised raised_;
};

inline void Examine(const Description& description, const Value* values, Plan* plan)
{
    Raised raised{};
    if (!description.examine(values, plan, &raised)) {
        throw PythonError(raised);
    }
}

// Returns only after a warning.
inline void Report(const Description& description, Event event, const char* text)
{
    Raised raised{};
    if (!description.report(event, text, &raised)) {
        throw PythonError(raised);
    }
}

}  // namespace opreg::binding

#endif
