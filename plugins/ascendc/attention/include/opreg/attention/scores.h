// From the cube's products to the scores that the softmax sees: scaled, changed by the formula, and masked.
#ifndef OPREG_ATTENTION_SCORES_H
#define OPREG_ATTENTION_SCORES_H

#include "opreg/attention/rows.h"
#include "opreg/attention/steps.h"

namespace opreg::kinds::attention {

// Some rows of a step, as a vector core holds them: each is padded to `width`, which is whole repeats.
template <typename Config>
struct Slab {
    __aicore__ inline Slab(const Step& step, const OwnRows& own, int64_t first)
        : step(step),
          first(first),
          own(first - own.begin),
          rows(Min(own.end - first, Config::SLAB)),
          width(AlignUp(step.keys, REPEAT))
    {
    }

    __aicore__ inline int64_t Count() const { return rows * width; }
    // Where it starts in a block's scratch of scores or weights, and how it lies there.
    __aicore__ inline int64_t Offset() const { return (step.slot * Config::ROWS + first) * Config::KEYS; }
    __aicore__ inline Rows Layout() const { return {rows, step.keys, Config::KEYS, width}; }

    const Step& step;
    int64_t first;  // among the step's rows
    int64_t own;    // among this core's
    int64_t rows;
    int64_t width;
};

// The Formula of an operator that has none. One that CHANGES the scores has two more functions: `Operand(scores)` gives
// the tile in which it wants them, and `Apply(scores, slab)` leaves its result in their own.
struct NoFormula {
    static constexpr bool CHANGES = false;

    // What the host works out for the kernel.
    struct Values {};

    template <typename Args>
    static Values Bind(const Args&)
    {
        return {};
    }

    __aicore__ inline NoFormula(TPipe&, const Values&) {}
};

template <typename Config, typename Formula>
class Scores {
public:
    __aicore__ inline Scores(TPipe& pipe, const Tiling& tiling, const typename Formula::Values& values)
        : formula(pipe, values), tiling_(tiling)
    {
    }

    // In place.
    __aicore__ inline void Make(const LocalTensor<float>& x, const Slab<Config>& slab)
    {
        if constexpr (Formula::CHANGES) {
            // The scalar unit may read the padding too.
            for (int64_t row = 0; row < slab.rows; ++row) {
                FillFrom(x[row * slab.width], 0.0f, slab.step.keys, slab.width);
            }
            Muls(formula.Operand(x), x, tiling_.scale, slab.Count());
            formula.Apply(x, slab);
        } else {
            Muls(x, x, tiling_.scale, slab.Count());
        }
        Mask(x, -INFINITE, slab);
    }

    // Fills the padding, and the keys that a row may not see.
    __aicore__ inline void Mask(const LocalTensor<float>& x, float value, const Slab<Config>& slab) const
    {
        for (int64_t row = 0; row < slab.rows; ++row) {
            FillFrom(x[row * slab.width], value, Seen(slab.step, slab.first + row), slab.width);
        }
    }

    Formula formula;

private:
    // How many of the step's keys a row sees. The last query lines up with the last key.
    __aicore__ inline int64_t Seen(const Step& step, int64_t row) const
    {
        if constexpr (Config::CAUSAL) {
            const int64_t later = tiling_.qLen - 1 - step.QueryOf(row);
            return Min(Max(step.length - later - step.key, 0), step.keys);
        } else {
            return step.keys;
        }
    }

    const Tiling& tiling_;
};

}  // namespace opreg::kinds::attention

#endif
