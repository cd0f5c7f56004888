#include "session.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <algorithm>

#include "dry_run.h"
#include "launched.h"
#include "verdict.h"

namespace opreg::host::timing {

struct Session {
    struct Traffic {
        uint64_t size, read, written;
    };

    Costs costs;
    Spool spool;
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;  // guards the rest
    std::vector<RecordedLaunch> launches;
    std::map<uint64_t, Traffic> traffic;  // by allocation
    uint64_t movedBytes = 0;
};

namespace {

// Past this many lines of traffic, L2 is sampled.
constexpr uint64_t kMostProbes = 1 << 18;
constexpr int kMostSampling = 7;

Session* current = nullptr;
FILE* programFile = nullptr;
const char* compiledCosts = "";

std::string Start(const std::string& costs)
{
    auto session = std::make_unique<Session>();
    const char* overrides = getenv("OPREG_COSTS");
    std::string mistake = session->costs.Update(costs);
    if (mistake.empty() && overrides != nullptr) {
        mistake = session->costs.Update(overrides);
    }
    delete current;
    current = mistake.empty() ? session.release() : nullptr;
    return mistake.empty() ? "" : "OPREG_COSTS: " + mistake;
}

// The figures and the trace, as the members of a JSON object. A launch finds in L2 what the one before it left.
std::string Figures(Session& session)
{
    const Costs& costs = session.costs;
    if (session.launches.empty() && session.spool.error == 0) {
        return R"("failure": "no kernel ran to its end")";
    }
    int sampling = 0;
    while (sampling < kMostSampling && session.movedBytes / L2::kLineBytes >> sampling > kMostProbes) {
        ++sampling;
    }
    GlobalMemory memory(costs, sampling);
    Trace trace;
    Verdict cold, warm;
    for (Verdict* verdict : {&cold, &warm}) {
        for (size_t index = 0; index < session.launches.size() && session.spool.error == 0; ++index) {
            const RecordedLaunch& launch = session.launches[index];
            Trace* traced = verdict == &cold ? &trace : nullptr;
            verdict->Add(launch, Replay(launch, cold.cycles + warm.cycles, costs, session.spool, memory, traced));
        }
    }
    if (const int error = session.spool.error) {
        const std::string cause =
            error == EFBIG
                ? Format("the timeline passes its limit of %lu GiB; take a smaller case", Spool::kMostBytes >> 30)
                : Format("the timeline's temporary file failed: %s; set TMPDIR to a folder with room", strerror(error));
        return R"("cut_short": true, "failure": )" + Quoted(cause);
    }
    double leastBytes = 0;
    for (const auto& [address, each] : session.traffic) {
        leastBytes += std::min(each.read, each.size) + std::min(each.written, each.size);
    }
    const double cube = cold.cubeCycles / costs.megahertz;
    return cold.Json(costs, session.spool.places) + R"(, "warm_microseconds": )" +
           Number(warm.cycles / costs.megahertz) + R"(, "floor_microseconds": )" +
           Number(std::max(leastBytes / costs.hbm_rate / 1e3, cube)) + R"(, "cube_microseconds": )" + Number(cube) +
           R"(, "vector_microseconds": )" + Number(cold.vectorCycles / costs.megahertz) +
           R"(, "hbm_gigabytes_per_second": )" + Number(costs.hbm_rate) + R"(, "traceEvents": )" +
           trace.Json(session.spool.places, costs.megahertz);
}

std::string Estimate(Session& session)
{
    static const char* const kDoubts[] = {"rough", "polls", "reads_number", "reads_integer"};
    std::string doubts;
    for (const auto& [place, doubt] : session.spool.doubts) {
        Append(doubts, R"({"cause": )" + Quoted(kDoubts[int(doubt)]) + R"(, "call": )" + Quoted(place.name) +
                           R"(, "line": )" + Quoted(LineOf(place)) + "}");
    }
    return Format(R"({"dry_run": %s, "doubts": [)", IsDryRun() ? "true" : "false") + doubts + "], " + Figures(session) +
           "}";
}

}  // namespace

std::unique_ptr<Take> Take::Begin(const LaunchRequest& request)
{
    return current != nullptr ? std::make_unique<Take>(*current, request) : nullptr;
}

Take::Take(Session& session, const LaunchRequest& request) : session_(session)
{
    recorded_ = {session.spool.PlaceOf({"the launch", request.site}),
                 request.blocks,
                 request.shape.cubes,
                 request.shape.vectors,
                 request.soc->cubeCores,
                 request.soc->vectorCores,
                 {},
                 std::vector<std::vector<Chunk>>(request.blocks * (request.shape.cubes + request.shape.vectors))};
}

std::unique_ptr<Recorder> Take::RecorderFor(const CoreState& state)
{
    return std::make_unique<Recorder>(session_.costs, session_.spool, state, recorded_.cores[state.record->index]);
}

void Take::Keep(const Launched& launch)
{
    Lock lock(session_.lock);
    for (const Allocation& allocation : launch.allocations) {
        recorded_.allocations.push_back(allocation.address);
        if (allocation.inImage && allocation.read + allocation.written == 0) {
            continue;
        }
        Session::Traffic& traffic = session_.traffic[allocation.address];
        traffic = {allocation.bytes, traffic.read + allocation.read, traffic.written + allocation.written};
        session_.movedBytes += allocation.read + allocation.written;
    }
    session_.launches.push_back(std::move(recorded_));
}

std::string StartFromEnvironment()
{
    const char* name = getenv("OPREG_ESTIMATE");
    if (name == nullptr || *name == 0) {
        return "";
    }
    if (*compiledCosts == 0) {
        return "OPREG_ESTIMATE: no part of this program names its SoC; give `opreg compile` a source and --npu-arch";
    }
    if (const std::string mistake = Start(compiledCosts); !mistake.empty()) {
        return mistake;
    }
    programFile = fopen(name, "we");
    if (programFile == nullptr) {
        return Format("OPREG_ESTIMATE: cannot write %s: %s", name, strerror(errno));
    }
    atexit([] { WriteEstimate(); });  // for a program that never returns from main
    return "";
}

bool WriteEstimate()
{
    if (programFile == nullptr || current == nullptr) {
        return true;
    }
    const std::string text = Estimate(*current) + "\n";
    const bool written = fwrite(text.data(), 1, text.size(), programFile) == text.size();
    const bool closed = fclose(programFile) == 0;
    programFile = nullptr;
    if (!written || !closed) {
        fprintf(stderr, "OPREG_ESTIMATE: cannot write the file: %s\n", strerror(errno));
    }
    return written && closed;
}

}  // namespace opreg::host::timing

bool opreg::host::NoteCosts(const char* costs)
{
    timing::compiledCosts = costs;
    return true;
}

extern "C" {

OPREG_API const char* opregHostStartEstimate(const char* costs)
{
    thread_local std::string mistake;
    mistake = opreg::host::timing::Start(costs);
    return mistake.c_str();
}

OPREG_API const char* opregHostTakeEstimate()
{
    using namespace opreg::host::timing;
    thread_local std::string json;
    json = current != nullptr ? Estimate(*current) : R"({"failure": "no estimate was started"})";
    delete current;
    current = nullptr;
    return json.c_str();
}
}
