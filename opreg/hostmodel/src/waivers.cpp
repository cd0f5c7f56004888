// Waivers: the breaches that a user has accepted, written as "bounds,race@kernel.asc:41".
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <set>

#include "launched.h"

namespace opreg::host {
namespace {

struct Usage {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    std::set<std::string> used;
};

Usage& TheUsage()
{
    static Usage& usage = *new Usage;
    return usage;
}

std::string Trimmed(const std::string& text)
{
    const size_t first = text.find_first_not_of(' ');
    return first == std::string::npos ? "" : text.substr(first, text.find_last_not_of(' ') - first + 1);
}

void AddWaiver(Waivers& waivers, const std::string& text)
{
    const size_t at = text.find('@');
    const std::string name = text.substr(0, at);
    Waiver waiver{text, Rule(0), at == std::string::npos ? "" : text.substr(at + 1), 0};
    const size_t colon = waiver.file.find_last_not_of("0123456789");
    if (colon != std::string::npos && waiver.file[colon] == ':') {
        waiver.line = strtol(waiver.file.c_str() + colon + 1, nullptr, 10);
        waiver.file.resize(colon);
    }
    std::string known;
    for (int rule = 0; rule < RuleCount(); ++rule) {
        if (name == NameOf(Rule(rule))) {
            waiver.rule = Rule(rule);
            waivers.all.push_back(waiver);
            return;
        }
        known += Format(rule == 0 ? "%s" : ", %s", NameOf(Rule(rule)));
    }
    waivers.mistake =
        Format("OPREG_WAIVE names the unknown rule \"%s\"\n  choose from: %s", name.c_str(), known.c_str());
}

Waivers Parse(const std::string& list)
{
    Waivers waivers;
    for (size_t begin = 0, end = 0; end != std::string::npos; begin = end + 1) {
        end = list.find(',', begin);
        if (const std::string text = Trimmed(list.substr(begin, end - begin)); !text.empty()) {
            AddWaiver(waivers, text);
        }
    }
    return waivers;
}

// The waiver gives the end of the path, in whole names.
bool NamesFile(const std::string& given, const char* path)
{
    const size_t length = strlen(path);
    if (length < given.size()) {
        return false;
    }
    const char* tail = path + length - given.size();
    return given == tail && (tail == path || tail[-1] == '/');
}

bool Covers(const Waiver& waiver, Rule rule, const Site& site)
{
    return waiver.rule == rule && (waiver.line == 0 || waiver.line == site.line) &&
           (waiver.file.empty() || NamesFile(waiver.file, site.file));
}

// Operators with different waivers can share a process, so each thread says whose it launches.
thread_local const Waivers* chosen = nullptr;

}  // namespace

const Waivers& CurrentWaivers()
{
    static const char* const variable = getenv("OPREG_WAIVE");
    static const Waivers& exported = *new Waivers(Parse(variable != nullptr ? variable : ""));
    return chosen != nullptr ? *chosen : exported;
}

bool WaivesRule(Rule rule)
{
    for (const Waiver& waiver : CurrentWaivers().all) {
        if (waiver.rule == rule) {
            return true;
        }
    }
    return false;
}

bool Waive(const Launched& launch, Rule rule, const Site& site)
{
    bool waived = false;
    for (const Waiver& waiver : launch.waivers.all) {
        if (Covers(waiver, rule, site)) {
            Lock lock(TheUsage().lock);
            TheUsage().used.insert(waiver.text);
            waived = true;
        }
    }
    return waived;
}

std::string BreachText(Launched& launch, uint32_t core, const Call& call, Rule rule, const std::string& detail)
{
    if (!Waive(launch, rule, call.site)) {
        return FaultText(launch.cores[core], call, rule, detail);
    }
    AddWarning(launch.cores[core], call, rule, detail + " (waived)");
    return "";
}

std::string FinalFaultText(const Launched& launch, const CoreRecord& core, const Call& call, Rule rule,
                           std::string detail)
{
    if (Waive(launch, rule, call.site)) {
        detail += "; no waiver applies, as the model cannot go on from here";
    }
    return FaultText(core, call, rule, detail);
}

void PrintUnusedWaivers()
{
    Lock lock(TheUsage().lock);
    for (const Waiver& waiver : CurrentWaivers().all) {
        if (TheUsage().used.count(waiver.text) == 0) {
            fprintf(stderr, "warning: OPREG_WAIVE names %s, and nothing used that waiver\n", waiver.text.c_str());
        }
    }
}

}  // namespace opreg::host

using namespace opreg::host;

extern "C" OPREG_API void opregHostWaive(const char* list)
{
    thread_local Waivers own;
    own = Parse(list != nullptr ? list : "");
    chosen = list != nullptr ? &own : nullptr;
}

extern "C" OPREG_API const char* opregHostTakeUsedWaivers()
{
    thread_local std::string taken;
    Lock lock(TheUsage().lock);
    taken.clear();
    for (const std::string& text : TheUsage().used) {
        taken += text + "\n";
    }
    TheUsage().used.clear();
    return taken.c_str();
}
