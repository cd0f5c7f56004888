// What limits a series of launches, and what it loses that it need not.
#pragma once

#include "replay.h"

namespace opreg::host::timing {

class Verdict {
public:
    void Add(const RecordedLaunch& launch, const Replayed& replayed);
    // The members of a JSON object.
    std::string Json(const Costs& costs, const std::vector<Place>& places) const;

    double cycles = 0;
    double cubeCycles = 0, vectorCycles = 0;  // of each unit's work at its peak, were it spread over the whole chip

private:
    enum class Loss { BankConflicts, ShortCopies, ScalarAccesses, IdleCores, NoOverlap, WriteBacks, SameAddresses };
    enum class Limit { Pipe, Hbm, L2 };

    std::string Accuracy(const Costs& costs) const;

    double overhead_ = 0;
    double pipes_[kPipes] = {};
    double hbm_ = 0, l2_ = 0;
    uint32_t launches_ = 0;
    bool mixes_ = false, usesCubes_ = false;
    std::map<std::pair<int, Limit>, double> bounds_;      // the cycles of the launches that each limits
    std::map<std::pair<Loss, uint32_t>, double> losses_;  // by place
};

}  // namespace opreg::host::timing
