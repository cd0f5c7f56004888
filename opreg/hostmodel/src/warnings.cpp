// Warnings: breaches of a rule that do not stop the kernel. Each line of source warns once of each rule.
#include <stdio.h>

#include <set>

#include "launched.h"

namespace opreg::host {
namespace {

struct Warnings {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    std::set<std::string> places;  // that have warned since the texts were last taken
    std::string texts;             // a line each
};

// Never destroyed, as a program's own destructors may still launch kernels.
Warnings& TheWarnings()
{
    static Warnings& warnings = *new Warnings;
    return warnings;
}

}  // namespace

bool HasWarned(const CoreRecord& core, const Site& site, Rule rule)
{
    for (const Warning& each : core.warnings) {
        if (each.rule == rule && each.site.line == site.line && each.site.file == site.file) {
            return true;
        }
    }
    return false;
}

void AddWarning(CoreRecord& core, const Call& call, Rule rule, const std::string& detail)
{
    if (!HasWarned(core, call.site, rule)) {
        const std::string text = FaultText(core, call, rule, detail);
        core.warnings.push_back({call.site, rule, {text.begin(), text.end()}});
    }
}

void ReportWarnings(const Launched& launch)
{
    Warnings& all = TheWarnings();
    Lock lock(all.lock);
    for (const CoreRecord& core : launch.cores) {
        for (const Warning& each : core.warnings) {
            const std::string place = Format("%s:%d %d", each.site.file, each.site.line, static_cast<int>(each.rule));
            if (!all.places.insert(place).second) {
                continue;
            }
            const std::string text(each.text.begin(), each.text.end());
            all.texts += text + "\n";
            if (InProgram()) {
                fprintf(stderr, "warning: %s\n", text.c_str());
            }
        }
    }
}

}  // namespace opreg::host

extern "C" OPREG_API const char* opregHostTakeWarnings()
{
    thread_local std::string taken;
    auto& all = opreg::host::TheWarnings();
    opreg::host::Lock lock(all.lock);
    taken = std::move(all.texts);
    all.texts.clear();
    all.places.clear();
    return taken.c_str();
}
