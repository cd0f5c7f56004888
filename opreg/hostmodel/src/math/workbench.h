// What the high-level interfaces share: operands as plain numbers, and the rules on overlap and temporary space.
#pragma once

#include "core.h"
#include "parts/math/rows.h"

namespace opreg::host {

// Numbers with the taint of each, packed row after row. Those of a scalar all lie at index 0.
template <typename Number>
struct Values {
    Number* numbers;
    Taint* taints;
    int64_t mask = -1;

    Number operator[](int64_t index) const { return numbers[index & mask]; }
    Taint TaintAt(int64_t index) const { return taints[index & mask]; }

    void Set(int64_t index, Number number, Taint taint)
    {
        numbers[index] = number;
        taints[index] = taint;
    }
};

inline Taint Either(Taint a, Taint b) { return a != 0 ? a : b; }
inline Grid Flat(int64_t count) { return {1, count, count}; }

inline MathOperand TensorOperand(const Ref& tensor)
{
    MathOperand operand;
    operand.kind = MathOperand::Tensor;
    operand.tensor = tensor;
    return operand;
}

// The same elements as unsigned integers, which are loaded and stored bit for bit.
inline Ref AsBits(Ref tensor)
{
    const int64_t size = SizeOf(tensor.type);
    tensor.type = size == 1 ? DType::U8 : size == 2 ? DType::U16 : size == 4 ? DType::U32 : DType::U64;
    return tensor;
}

// One call of a high-level interface, on the vector pipe. Numbers are double, or int64_t where that must be exact.
class Workbench {
public:
    explicit Workbench(Core& inCore) : core(inCore) {}

    template <typename Number = double>
    Values<Number> Blank(int64_t count);
    template <typename Number = double>
    Values<Number> Load(const MathOperand& operand, const char* name, const Grid& grid);
    template <typename Number = double>
    Values<Number> Load(const Ref& tensor, const char* name, const Grid& grid);
    template <typename Number>
    void Store(const Ref& tensor, const char* name, const Grid& grid, const Values<Number>& values);

    // Rounds numbers to what a type holds.
    void Narrow(double* numbers, int64_t count, DType type);
    // Leaves a tensor's elements undefined.
    void Spoil(const Ref& tensor, int64_t count);
    // Whether dst may be the very tensor that an operand is. It may never overlap one in part.
    void RequireApart(bool sameAllowed);
    // Call it after the loads and stores, so that it knows every operand.
    void UseTmp(const Tmp& tmp, TmpSize size);
    Ref TmpSpace(const Tmp& tmp) const;
    void RequireAlignedRows(const char* name, int64_t columns, DType type);
    // Counts the vector instructions that the call is composed of.
    void Count(int64_t instructions, int64_t repeats);

    Core& core;
    bool countsPasses = true;  // each load and store stands for a pass over its operand, where Count is not called

private:
    struct Extent {
        const char* name;
        uint64_t begin, end;
        bool written;
    };

    Span Note(const Ref& tensor, const char* name, const Grid& grid, bool written);

    Extent extents_[12];
    int extentCount_ = 0;
};

}  // namespace opreg::host
