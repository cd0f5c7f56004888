// A launch takes at least as long as its most loaded resource. A loss is how far that time would fall without one
// cause, so a conflict on a pipe that has time to spare is no loss. What lies above that time is lack of overlap.
#include "verdict.h"

#include <algorithm>

#include "launched.h"

namespace opreg::host::timing {
namespace {

constexpr double kLeastLoss = 0.02;  // of the whole time

bool Copies(int pipe)
{
    return pipe == PIPE_MTE2 || pipe == PIPE_MTE3 || pipe == PIPE_FIX;
}

struct Most {
    double cycles = -1;
    int pipe = PIPE_S;
    const PipeUse* use = nullptr;
};

// The pipe, of any core, to which `measure(core, pipe, use)` gives the most cycles.
template <typename Measure>
Most MostOf(const Replayed& replayed, Measure measure)
{
    Most most;
    for (const CoreUse& core : replayed.cores) {
        for (int pipe = 0; pipe < kPipes; ++pipe) {
            if (const double cycles = measure(core, pipe, core.pipes[pipe]); cycles > most.cycles) {
                most = {cycles, pipe, &core.pipes[pipe]};
            }
        }
    }
    return most;
}

uint32_t WorstLine(const PipeUse& use, double PipeUse::Line::*figure, uint32_t otherwise)
{
    const auto worst = std::max_element(use.lines.begin(), use.lines.end(),
                                        [&](const auto& a, const auto& b) { return a.*figure < b.*figure; });
    return worst != use.lines.end() && (*worst).*figure > 0 ? worst - use.lines.begin() : otherwise;
}

}  // namespace

void Verdict::Add(const RecordedLaunch& launch, const Replayed& replayed)
{
    using Line = PipeUse::Line;
    ++launches_;
    cycles += replayed.overhead + replayed.cycles;
    overhead_ += replayed.overhead;
    hbm_ += replayed.hbm;
    l2_ += replayed.l2;
    double spread[2][kPipes] = {}, busiest[kPipes] = {};  // the first by whether the core is a cube core
    for (const CoreUse& core : replayed.cores) {
        cubeCycles += core.pipes[PIPE_M].peak / launch.chipCubes;
        vectorCycles += core.pipes[PIPE_V].peak / launch.chipVectors;
        for (int pipe = 0; pipe < kPipes; ++pipe) {
            spread[core.cube][pipe] += core.pipes[pipe].alone / (core.cube ? launch.chipCubes : launch.chipVectors);
            busiest[pipe] = std::max(busiest[pipe], core.pipes[pipe].busy);
        }
    }
    for (int pipe = 0; pipe < kPipes; ++pipe) {
        pipes_[pipe] += busiest[pipe];
    }
    usesCubes_ = usesCubes_ || spread[true][PIPE_M] > 0;
    mixes_ = mixes_ || (spread[true][PIPE_M] > 0 && spread[false][PIPE_V] > 0);

    const Most pipe = MostOf(replayed, [](auto&, int, const PipeUse& use) { return use.alone; });
    const Most copy = MostOf(replayed, [](auto&, int each, const PipeUse& use) { return Copies(each) ? use.busy : 0; });
    const double memory = std::max(replayed.hbm, replayed.l2), least = std::max(memory, pipe.cycles);
    const Most& bound = memory > pipe.cycles ? copy : pipe;
    const Limit limit = memory <= pipe.cycles ? Limit::Pipe : replayed.hbm >= replayed.l2 ? Limit::Hbm : Limit::L2;
    bounds_[{bound.pipe, limit}] += replayed.cycles;

    const auto lose = [&](Loss loss, uint32_t place, auto without) {
        losses_[{loss, place}] += least - std::max(memory, MostOf(replayed, without).cycles);
    };
    lose(Loss::BankConflicts, WorstLine(*pipe.use, &Line::lost, launch.place),
         [](auto&, int each, const PipeUse& use) { return use.alone - (each == PIPE_V ? use.lost : 0); });
    lose(Loss::ShortCopies, WorstLine(*pipe.use, &Line::lost, launch.place),
         [](auto&, int each, const PipeUse& use) { return use.alone - (Copies(each) ? use.lost : 0); });
    lose(Loss::ScalarAccesses, WorstLine(*pipe.use, &Line::busy, launch.place),
         [](auto&, int each, const PipeUse& use) {
             double rest = use.alone;
             for (size_t line = 0; each == PIPE_S && line < use.lines.size(); ++line) {
                 rest -= use.lines[line].busy;
             }
             return rest;
         });
    lose(Loss::SameAddresses, WorstLine(*pipe.use, &Line::busy, launch.place),
         [](auto&, int, const PipeUse& use) { return use.alone - use.crowded; });
    lose(Loss::IdleCores, launch.place,
         [&](const CoreUse& core, int each, const PipeUse&) { return spread[core.cube][each]; });
    losses_[{Loss::WriteBacks, WorstLine(*copy.use, &Line::busy, launch.place)}] +=
        least - std::max({replayed.hbm - replayed.writeBack, replayed.l2, pipe.cycles});
    losses_[{Loss::NoOverlap, WorstLine(*bound.use, &Line::waited,
                                        WorstLine(*bound.use, &Line::busy, launch.place))}] += replayed.cycles - least;
}

std::string Verdict::Accuracy(const Costs& costs) const
{
    const bool isShort = cycles / costs.megahertz < costs.least_judged * launches_;
    const char* kind = isShort ? "short" : mixes_ ? "mixed" : usesCubes_ ? "cube" : "vector";
    const double longer = mixes_ ? costs.mixed_error : usesCubes_ ? costs.cube_error : costs.vector_error;
    const double error = isShort ? costs.short_error : longer;
    return Format(R"("class": "%s", "error": %s)", kind, error > 0 ? Number(error).c_str() : "null");
}

std::string Verdict::Json(const Costs& costs, const std::vector<Place>& places) const
{
    static const char* const kLosses[] = {"bank_conflicts", "short_copies", "scalar_accesses", "idle_cores",
                                          "no_overlap",     "write_backs",  "same_addresses"};
    static const char* const kLimits[] = {"pipe", "HBM", "L2"};
    const auto microseconds = [&](double each) { return Number(each / costs.megahertz); };
    const auto smaller = [](const auto& a, const auto& b) { return a.second < b.second; };

    std::string pipes, losses;
    for (int pipe = 0; pipe < kPipes; ++pipe) {
        if (pipes_[pipe] > 0) {
            Append(pipes, Quoted(NameOf(pipe_t(pipe))) + ": " + microseconds(pipes_[pipe]));
        }
    }
    for (auto left = losses_; !left.empty();) {
        const auto largest = std::max_element(left.begin(), left.end(), smaller);
        const auto [loss, place] = largest->first;
        if (largest->second < cycles * kLeastLoss) {
            break;
        }
        Append(losses, R"({"cause": )" + Quoted(kLosses[int(loss)]) + R"(, "microseconds": )" +
                           microseconds(largest->second) + R"(, "call": )" + Quoted(places[place].name) +
                           R"(, "line": )" + Quoted(LineOf(places[place])) + "}");
        left.erase(largest);
    }
    const auto [pipe, limit] = std::max_element(bounds_.begin(), bounds_.end(), smaller)->first;
    return R"("microseconds": )" + microseconds(cycles) + R"(, "launches": )" + std::to_string(launches_) +
           R"(, "launch_microseconds": )" + microseconds(overhead_) + R"(, "bound": )" + Quoted(NameOf(pipe_t(pipe))) +
           R"(, "limit": )" + Quoted(kLimits[int(limit)]) + R"(, "pipes": {)" + pipes + R"(}, "hbm_microseconds": )" +
           microseconds(hbm_) + R"(, "losses": [)" + losses + "], " + Accuracy(costs);
}

}  // namespace opreg::host::timing
