// The host's choice of a product's block: what it must reach, and what must hold for any shape.
#include <stdlib.h>

#include <initializer_list>
#include <random>

#include "opreg/product/tiling.h"

namespace {

using namespace opreg::product;

void Require(bool holds, const char* what, const Tiling& t)
{
    if (!holds) {
        printf("%s: %ld x %ld x %ld in blocks of %ld x %ld x %ld on %ld cores\n", what, t.m, t.n, t.k, t.blockM,
               t.blockN, t.blockK, t.cores);
        exit(1);
    }
}

Tiling Choose(int64_t m, int64_t n, int64_t k, const Limits& limits, int64_t cores)
{
    Tiling t = Describe(m, n, k, limits);
    ChooseBlock(t, limits, 1, m, cores);
    const int64_t blocks = opreg::CeilDiv(m, t.blockM) * opreg::CeilDiv(n, t.blockN);
    Require(t.blockM <= limits.blockM && t.blockN <= limits.blockN && t.blockK <= limits.blockK, "too large", t);
    Require((t.parts - 1) * t.blockK < k && k <= t.parts * t.blockK, "the parts do not cover K", t);
    Require(t.cores == opreg::Min(cores, blocks * t.parts), "a core has no block", t);
    if (k <= limits.blockK) {
        Require(t.parts == 1 || (limits.splits && blocks * t.parts <= cores), "K is split for nothing", t);
    }
    return t;
}

}  // namespace

int main()
{
    const int64_t busy[][3] = {{1, 4096, 4096}, {16, 4096, 4096}, {128, 4096, 4096}, {1, 1536, 576},
                               {1, 576, 1536},  {16, 1024, 1024}, {1, 64, 16384}};
    int count = 0;
    for (const int64_t cores : {20, 24, 28, 32, 36}) {
        for (int layout = 0; layout < 12; ++layout) {
            const Limits limits{128, 256, 65535, 1 << layout / 4, layout % 2 == 1, layout % 4 > 1, true};
            for (const auto& [m, n, k] : busy) {
                const Tiling t = Choose(m, n, k, limits, cores);
                Require(t.cores * 5 >= cores * 4, "under 80% of the cores have work", t);
                ++count;
            }
            const Tiling large = Choose(8192, 8192, 8192, limits, cores);
            Require(large.blockM == 128 && large.blockN == 256 && large.parts == 1, "not the largest block", large);
        }
    }
    std::mt19937 random(0);
    const auto size = [&random](int bits) -> int64_t {
        return int64_t{1} + random() % (int64_t{1} << random() % (bits + 1));
    };
    for (int draw = 0; draw < 3000; ++draw, ++count) {
        const Limits limits{size(8), size(8), size(18), 2, draw % 2 == 1, draw % 4 > 1, draw % 5 > 0};
        Choose(size(draw % 7 ? 9 : 24), size(draw % 9 ? 9 : 24), size(16), limits, size(6));
    }
    printf("%d tilings\n", count);
}
