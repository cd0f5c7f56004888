// What the cores of a launch did, in each one's program order. It waits in a temporary file until it is replayed, so
// that a larger case takes no more memory.
#pragma once

#include <pthread.h>

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "core.h"

namespace opreg::host::timing {

// The sets of buffers that a Matmul takes in turn.
enum class Ring : uint8_t { L1A, L1B, L0, L0C, Count };

struct Event {
    enum Kind : uint8_t {
        Work,     // an instruction of `cycles`, of which bank conflicts took `lost`
        Chained,  // the same, but it needs the results of the one before
        Copy,     // an instruction that reaches global memory; its Transfer comes next
        Mark,     // `stamp` stands for all that the pipe has been given
        Wait,     // for the `stamp` of pipe `other`
        Publish,  // other cores know all that the pipe has been given by `stamp`
        Receive,  // the scalar pipe waits for the `stamp` that `core` has published
        Pass,     // the pipe waits for all that pipe `other` has been given
        Trail,    // its next instruction may start with the last one of pipe `other`, but cannot end before it
        Claim,    // it waits for the next of the `stamp` buffers of ring `other`
        Free,     // it is done with the current buffer of ring `other`
    };

    Kind kind;
    uint8_t pipe;
    uint8_t other;
    bool served;  // the block's cube core does it for this vector core
    uint32_t place;
    float issue;  // the scalar pipe's cycles since the event before
    union {
        float cycles;
        uint32_t stamp;
    };
    union {
        float lost;
        uint32_t core;
    };
};

// `rows` runs of `bytes` in global memory.
struct Transfer {
    int64_t offset, bytes, rows, stride;
    uint32_t allocation;
    bool writes;
    bool bypassesL2;
    bool toNz = false;  // it cuts its rows into fractals on the way
};

// An instruction's line.
struct Place {
    std::string name, file;
    int32_t line;

    bool operator<(const Place& other) const
    {
        return std::tie(line, name, file) < std::tie(other.line, other.name, other.file);
    }
};

// Why an estimate may be further off than its class suggests.
enum class Doubt : uint8_t {
    Rough,         // the model does not know the instructions inside this call
    Polls,         // it waits for a value in global memory, which takes no time here
    ReadsNumber,   // a dry run made up a float for it
    ReadsInteger,  // or an integer, which is likely to steer the kernel
};

struct Chunk {
    uint64_t offset, bytes;
};

// The file, and the places that its events name. Cores add to it from their own threads.
class Spool {
public:
    static constexpr uint64_t kMostBytes = 2ull << 30;

    Spool();
    Spool(const Spool&) = delete;
    ~Spool();

    // The chunk is empty once the file has failed.
    Chunk Append(const std::vector<uint8_t>& bytes);
    void Load(const Chunk& chunk, std::vector<uint8_t>& bytes);
    uint32_t PlaceOf(const Call& call);
    void Note(Doubt doubt, uint32_t place);

    std::vector<Place> places;
    std::map<Place, Doubt> doubts;
    int error = 0;  // the errno of a failure, and EFBIG past kMostBytes

private:
    int file_;
    uint64_t end_ = 0;
    pthread_mutex_t lock_ = PTHREAD_MUTEX_INITIALIZER;
    std::map<Place, uint32_t> numbers_;
};

// Reads one core's events back.
class Reader {
public:
    Reader() = default;
    Reader(Spool& spool, const std::vector<Chunk>& chunks) : spool_(&spool), chunks_(&chunks) {}

    // False at the end. `transfer` is filled for a Copy.
    bool Next(Event& event, Transfer& transfer);

private:
    Spool* spool_ = nullptr;
    const std::vector<Chunk>* chunks_ = nullptr;
    std::vector<uint8_t> bytes_;
    size_t chunk_ = 0, at_ = 0;
};

struct RecordedLaunch {
    uint32_t place;
    uint32_t blocks, cubes, vectors;  // the last two in each block
    uint32_t chipCubes, chipVectors;
    std::vector<uint64_t> allocations;      // their addresses
    std::vector<std::vector<Chunk>> cores;  // block by block, each one's cube core first
};

}  // namespace opreg::host::timing
