// How a vector instruction walks its operands.
#pragma once

#include "core.h"
#include "model/lanes.h"

namespace opreg::host {

// The elements that an instruction covers. A lane is an element's place in its repeat.
struct Plan {
    struct Run {
        int32_t first, count;
    };

    // Applies the mask to the core's register, as the hardware does. The widest operand sets the lanes of a repeat.
    Plan(Core& core, const Lanes& lanes, int widestBits);

    template <typename F>
    void ForRuns(int64_t repeat, F visit) const
    {
        if (total >= 0) {
            const int64_t left = total - repeat * width;
            return visit(0, int32_t(left < width ? left : width));
        }
        for (int32_t run = 0; run < runCount; ++run) {
            visit(runs[run].first, runs[run].count);
        }
    }

    template <typename F>
    void ForLanes(int64_t repeat, F visit) const
    {
        ForRuns(repeat, [&](int32_t first, int32_t count) {
            for (int32_t lane = first; lane < first + count; ++lane) {
                visit(lane);
            }
        });
    }

    int32_t width;
    int64_t repeats;
    int64_t total = -1;  // the number of elements, where they are the first of the instruction with none left out
    bool packed;         // the form with a count, which has no strides
    int32_t runCount = 0;
    Run runs[64];
};

// One operand of an instruction. A scalar or absent operand has no bytes, and is never tainted.
class Stream {
public:
    Stream(Core& core, const Plan& plan, const Operand& operand, const char* name);

    // Each checks and records the whole instruction's access.
    void Read();
    void Write(bool keepTaint);
    // Records nothing.
    void RequireInBounds() const;

    int64_t Offset(int64_t repeat, int32_t lane) const
    {
        const int64_t byte = lane * bits / 8;
        return repeat * repeatBytes_ + byte / kBlockBytes * blockBytes_ + byte % kBlockBytes;
    }

    // Copy a repeat's covered lanes to or from the same places in a packed buffer.
    void Gather(int64_t repeat, uint8_t* buffer) const;
    void Scatter(int64_t repeat, const uint8_t* buffer) const;
    // The repeat where it lies, if it is whole and packed there; else gathered into the buffer.
    const uint8_t* Fetch(int64_t repeat, uint8_t* buffer) const;
    Taint TaintAt(int64_t repeat, int32_t lane) const;
    void SetTaintAt(int64_t repeat, int32_t lane, Taint taint) const;
    // Whether computing straight through, and not a repeat at a time, could change the result.
    bool Disturbs(const Stream& source) const;

    const Ref ref;
    const Operand::Kind kind;
    const int bits;
    uint8_t* data = nullptr;
    bool contiguous = true;
    bool tainted = false;

private:
    template <typename F>
    void ForPieces(int64_t repeat, F visit) const;
    template <typename F>
    void ForSpans(F visit) const;
    void Time(bool writes) const;

    Core& core_;
    const Plan& plan_;
    int64_t blockBytes_;
    int64_t repeatBytes_;
};

// overlap.cpp. `accumulation` says whether the source may be what earlier repeats wrote, at a repeat stride of 0.
enum class Accumulation : uint8_t { Never, Undocumented, Allowed };
void CheckOverlap(Core& core, const Plan& plan, const Stream& dst, const Stream& src, const char* name,
                  Accumulation accumulation = Accumulation::Never);
bool MayOverlap(const Plan& plan, const Stream& one, const Stream& other);
void CheckSpreadOverlap(Core& core, const Operand& dst, const Ref& src, int32_t repeats);
// For a dst that is no stream: the repeat writes these addresses of UB.
void CheckLaterRepeats(Core& core, const Plan& plan, const Stream& src, int64_t repeat, int64_t begin, int64_t end);

}  // namespace opreg::host
