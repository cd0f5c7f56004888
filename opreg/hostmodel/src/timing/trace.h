// The timeline in Chrome's trace format: a process for each core, and a thread for each pipe.
#pragma once

#include "recording.h"

namespace opreg::host::timing {

// One pipe of one core. Past its first instructions, a slice stands for ever more of them, so that it stays small.
class Track {
public:
    struct Slice {
        double start, end, busy;
        uint32_t place;
        uint64_t instructions;
    };

    void Add(double start, double end, uint32_t place);

    size_t exact = 0;  // how many instructions get a slice of their own
    std::vector<Slice> slices;
};

class Trace {
public:
    Track& TrackOf(bool cube, uint32_t core, int pipe);
    std::string Json(const std::vector<Place>& places, double megahertz) const;

private:
    std::map<std::tuple<bool, uint32_t, int>, Track> tracks_;
};

// As JSON has them, whatever the program's locale.
std::string Quoted(const std::string& text);
std::string Number(double value);
// "file:line"
std::string LineOf(const Place& place);
void Append(std::string& list, const std::string& item);

}  // namespace opreg::host::timing
