// The tiling of avg_pool2d and max_pool2d, and the host code that chooses it.
#ifndef OPREG_KINDS_POOL_TILING_H
#define OPREG_KINDS_POOL_TILING_H

#include "opreg/operator.h"
#include "opreg/kinds/config.h"

#pragma GCC visibility push(hidden)

namespace opreg::kinds::pool {

// A tile is a block of outputs. Its patch is the input that it reads, padding included.
struct Side {
    int64_t input;     // the input's extent on this side
    int64_t output;    // the output's extent
    int64_t kernel;    // taps in a window
    int64_t stride;    // between windows
    int64_t padding;   // before the input, and after it
    int64_t dilation;  // between taps
    int64_t tile;      // outputs in a tile
    int64_t taps;      // taps that one patch serves
    int64_t patch;     // lanes in a patch
    int64_t step;      // input positions from one lane of a patch to the next
};

struct Tiling {
    Side h;              // the height
    Side w;              // the width
    int64_t planes;      // batch x channels
    int64_t tilePlanes;  // planes in a tile
    int64_t pitch;       // of the input's rows in UB
    int64_t divisor;     // of every sum, or 0 to count each window's taps
    bool countPadding;   // whether that count includes padding
    bool wholeRows;      // whether rows are loaded whole, as one block
    bool wide;           // whether lanes run over the taps of one output, instead of over outputs
};

// The input positions that the patch of so many outputs spans.
inline int64_t Reach(const Side& side, int64_t outputs)
{
    return (outputs - 1) * side.stride + (side.taps - 1) * side.dilation + 1;
}

inline int64_t Tiles(const Tiling& t)
{
    return opreg::CeilDiv(t.planes, t.tilePlanes) * opreg::CeilDiv(t.h.output, t.h.tile) *
           opreg::CeilDiv(t.w.output, t.w.tile);
}

// Completes a tiling whose taps and height are set, with as many outputs as fit. False if none does.
inline bool FitOutputs(Tiling& t, int64_t cores)
{
    t.h.patch = Reach(t.h, t.h.tile);
    const int64_t room = PATCH / t.h.patch;
    const int64_t fullWidth = opreg::Max(Reach(t.w, t.w.output), t.w.input);
    t.wholeRows = fullWidth <= room && t.h.tile * t.w.output <= TILE;
    t.w.tile = t.w.output;
    if (!t.wholeRows) {
        // Rows of a narrower tile start on the 32-byte grid, in the input and in the output.
        t.w.tile =
            opreg::Min(t.w.tile, TILE / t.h.tile, opreg::FloorDiv(room / 16 * 16 - Reach(t.w, 1), t.w.stride) + 1);
        if (t.h.tile > 1 && t.w.tile < t.w.output) {
            t.w.tile = t.w.tile / 16 * 16;
        }
    } else if (t.h.tile == t.h.output) {
        t.tilePlanes = opreg::Max(1, opreg::Min(PATCH / (opreg::Max(t.h.patch, t.h.input) * fullWidth),
                                                TILE / (t.h.tile * t.w.tile), opreg::CeilDiv(t.planes, cores)));
    }
    t.w.patch = Reach(t.w, t.w.tile);
    t.pitch = t.wholeRows ? t.w.input : opreg::CeilDiv(t.w.patch, 16) * 16;
    return t.w.tile > 0;
}

// Completes a tiling whose taps are set, with one output a tile. False if they do not fit.
inline bool FitTaps(Tiling& t)
{
    t.wide = true;
    t.h.tile = t.w.tile = 1;
    t.h.patch = t.h.taps;
    t.w.patch = t.w.taps;
    t.h.step = t.h.dilation;
    t.w.step = t.w.dilation;
    t.wholeRows = t.h.step == 1 && t.w.input <= Reach(t.w, 1);
    t.pitch = t.wholeRows ? t.w.input : opreg::CeilDiv(Reach(t.w, 1), 16) * 16;
    return opreg::Max(t.pitch, t.w.patch) <= PATCH / t.h.patch;
}

// An estimate of the busiest core's work, in vector repeats. It only ranks tilings.
inline double Cost(const Tiling& t, int64_t cores)
{
    constexpr double LOAD = 300;
    constexpr double CALL = 20;
    const double patches =
        static_cast<double>(opreg::CeilDiv(t.h.kernel, t.h.taps)) * opreg::CeilDiv(t.w.kernel, t.w.taps);
    const double patchRepeats = t.tilePlanes * t.h.patch * opreg::Max(t.w.patch, t.pitch) / 64.0;
    const double tileRepeats = t.tilePlanes * t.h.tile * t.w.tile / 64.0;
    const double fold = t.wide ? 5 * CALL + patchRepeats : 2 * t.h.taps * t.w.taps * (CALL + tileRepeats);
    return opreg::CeilDiv(Tiles(t), cores) * patches * (LOAD + 4 * patchRepeats + fold);
}

// Tries ever fewer taps a patch, each with ever lower tiles. One tap of one output always fits.
inline Tiling ChooseTiling(Tiling problem, int64_t cores)
{
    Tiling best{};
    const auto consider = [&](const Tiling& t) {
        if (best.planes == 0 || Cost(t, cores) < Cost(best, cores)) {
            best = t;
        }
    };
    for (;;) {
        if (Tiling t = problem; FitTaps(t)) {
            consider(t);
        }
        for (int64_t height = opreg::Min(problem.h.output, TILE); height > 0; height = height * 3 / 4) {
            Tiling t = problem;
            t.h.tile = height;
            if (FitOutputs(t, cores)) {
                consider(t);
            }
        }
        Side& side = problem.h.taps > 1 ? problem.h : problem.w;
        if (side.taps == 1) {
            return best;
        }
        side.taps = opreg::CeilDiv(side.taps, 2);
    }
}

}  // namespace opreg::kinds::pool

#pragma GCC visibility pop

#endif
