#include "trace.h"

#include <math.h>

#include "launched.h"

namespace opreg::host::timing {
namespace {

constexpr size_t kExactOnFirstCores = 1000, kExactElsewhere = 24;
// A merged slice lasts this share of the time before it.
constexpr double kMergedShare = 1.0 / 12;
constexpr uint32_t kFirstVectorProcess = 1001;

}  // namespace

void Track::Add(double start, double end, uint32_t place)
{
    if (slices.size() <= exact || end - slices.back().start > slices.back().start * kMergedShare) {
        slices.push_back({start, end, end - start, place, 1});
        return;
    }
    Slice& last = slices.back();
    last.end = end;
    last.busy += end - start;
    ++last.instructions;
}

Track& Trace::TrackOf(bool cube, uint32_t core, int pipe)
{
    Track& track = tracks_[{!cube, core, pipe}];
    track.exact = core == 0 ? kExactOnFirstCores : kExactElsewhere;
    return track;
}

std::string Trace::Json(const std::vector<Place>& places, double megahertz) const
{
    // Perfetto keeps whole nanoseconds, and drops a slice that overlaps another. So both ends are rounded to those.
    const auto microseconds = [&](double cycles) { return round(cycles / megahertz * 1e3) / 1e3; };
    std::string events;
    uint32_t named = 0;
    for (const auto& [key, track] : tracks_) {
        const auto [vector, core, pipe] = key;
        const uint32_t process = core + (vector ? kFirstVectorProcess : 1);
        if (track.slices.empty()) {
            continue;
        }
        if (process != named) {
            Append(events, Format(R"({"ph": "M", "name": "process_name", "pid": %u, "args": {"name": "%s core %u"}})",
                                  named = process, vector ? "vector" : "cube", core));
        }
        const std::string thread = Format(R"("pid": %u, "tid": %d)", process, pipe + 1);
        Append(events, Format(R"({"ph": "M", "name": "thread_name", %s, "args": {"name": "%s"}})", thread.c_str(),
                              NameOf(pipe_t(pipe))));
        for (const Track::Slice& slice : track.slices) {
            const Place& place = places[slice.place];
            const bool merged = slice.instructions > 1;
            const std::string name = merged ? Format("%lu instructions", slice.instructions) : place.name;
            const std::string detail = merged ? R"("busy": )" + Number(slice.busy / (slice.end - slice.start))
                                              : R"("line": )" + Quoted(LineOf(place));
            Append(events, R"({"ph": "X", "name": )" + Quoted(name) + ", " + thread + R"(, "ts": )" +
                               Number(microseconds(slice.start)) + R"(, "dur": )" +
                               Number(microseconds(slice.end) - microseconds(slice.start)) + R"(, "args": {)" + detail +
                               "}}");
        }
    }
    return "[" + events + "]";
}

std::string Quoted(const std::string& text)
{
    std::string quoted = "\"";
    for (const unsigned char letter : text) {
        if (letter == '"' || letter == '\\' || letter < ' ') {
            quoted += Format("\\u%04x", letter);
        } else {
            quoted += char(letter);
        }
    }
    return quoted + '"';
}

std::string Number(double value)
{
    const long long units = isfinite(value) && value > 0 ? llround(value * 1e4) : 0;
    return Format("%lld.%04lld", units / 10000, units % 10000);
}

std::string LineOf(const Place& place)
{
    return place.file + ":" + std::to_string(place.line);
}

void Append(std::string& list, const std::string& item)
{
    list += list.empty() ? "" : ", ";
    list += item;
}

}  // namespace opreg::host::timing
