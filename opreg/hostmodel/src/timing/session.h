// The launches that one estimate covers: those of a check's call, or all of a program's.
#pragma once

#include <memory>

#include "recorder.h"

namespace opreg::host {
struct Launched;
}

namespace opreg::host::timing {

struct Session;

// One launch, while it runs.
class Take {
public:
    // Null unless an estimate is asked for.
    static std::unique_ptr<Take> Begin(const LaunchRequest& request);
    Take(Session& session, const LaunchRequest& request);

    std::unique_ptr<Recorder> RecorderFor(const CoreState& state);
    // Adds the launch to the estimate.
    void Keep(const Launched& launch);

private:
    Session& session_;
    RecordedLaunch recorded_;
};

// For a program. The first returns what is wrong with OPREG_ESTIMATE or OPREG_COSTS, or nothing.
std::string StartFromEnvironment();
// Writes the file that OPREG_ESTIMATE names, once. False if it could not, which it has said.
bool WriteEstimate();

}  // namespace opreg::host::timing
