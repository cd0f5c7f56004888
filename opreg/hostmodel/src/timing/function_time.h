// How long a vector function of the Ascend 950 takes. Times are in cycles from its start.
//
// Its instructions run out of order, and loads, stores and arithmetic side by side. So a stretch between barriers takes
// as long as its busiest unit, or as its longest chain of instructions that each need the one before.
#pragma once

#include <algorithm>

#include "costs.h"

namespace opreg::host::timing {

class FunctionTime {
public:
    // The cycles of each unit in the current stretch.
    struct Work {
        double paired = 0, single = 0, loads = 0, stores = 0;
    };

    // When the result of an instruction can be used, if its operands can at `ready`.
    double Finish(const Costs& costs, double ready, double cycles)
    {
        const double end = std::max(ready, elapsed) + cycles + costs.register_latency;
        chain_ = std::max(chain_, end);
        return end;
    }

    // A load or store has taken this much longer for UB's banks.
    void AddConflict(bool writes, double cycles) { (writes ? storeConflicts_ : loadConflicts_) += cycles; }

    void EndStretch(const Costs& costs, const Work& work)
    {
        // UB serves two accesses in a cycle, and one store at most.
        const auto end = [&](double loads, double stores) {
            const double arithmetic = work.paired / costs.register_issue + work.single;
            return std::max(chain_, elapsed + std::max({arithmetic, (loads + stores) / 2, stores}));
        };
        const double clean = end(work.loads, work.stores);
        elapsed = end(work.loads + loadConflicts_, work.stores + storeConflicts_);
        lost += elapsed - clean;
        loadConflicts_ = storeConflicts_ = 0;
    }

    double elapsed = 0;  // by the end of the last stretch
    double lost = 0;     // the part of it that conflicts took

private:
    double chain_ = 0, loadConflicts_ = 0, storeConflicts_ = 0;
};

}  // namespace opreg::host::timing
