#include "recording.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "launched.h"

namespace opreg::host::timing {

Spool::Spool()
{
    const char* folder = getenv("TMPDIR");
    std::string name = std::string(folder != nullptr && *folder != 0 ? folder : "/tmp") + "/opreg-XXXXXX";
    file_ = mkostemp(name.data(), O_CLOEXEC);
    if (file_ < 0) {
        error = errno;
    } else {
        unlink(name.c_str());
    }
}

Spool::~Spool()
{
    if (file_ >= 0) {
        close(file_);
    }
}

Chunk Spool::Append(const std::vector<uint8_t>& bytes)
{
    Lock lock(lock_);
    const Chunk chunk{end_, bytes.size()};
    end_ += bytes.size();
    if (error == 0 && end_ > kMostBytes) {
        error = EFBIG;
    }
    errno = ENOSPC;  // a short write sets none
    if (error == 0 && pwrite(file_, bytes.data(), bytes.size(), chunk.offset) != ssize_t(bytes.size())) {
        error = errno;
    }
    return error == 0 ? chunk : Chunk{};
}

void Spool::Load(const Chunk& chunk, std::vector<uint8_t>& bytes)
{
    bytes.resize(chunk.bytes);
    if (pread(file_, bytes.data(), chunk.bytes, chunk.offset) != ssize_t(chunk.bytes)) {
        error = EIO;
        bytes.clear();
    }
}

uint32_t Spool::PlaceOf(const Call& call)
{
    Lock lock(lock_);
    const auto [found, added] = numbers_.emplace(Place{call.name, call.site.file, call.site.line}, places.size());
    if (added) {
        places.push_back(found->first);
    }
    return found->second;
}

void Spool::Note(Doubt doubt, uint32_t place)
{
    Lock lock(lock_);
    doubts[places[place]] = doubt;
}

bool Reader::Next(Event& event, Transfer& transfer)
{
    while (at_ == bytes_.size()) {
        if (chunk_ == chunks_->size()) {
            return false;
        }
        spool_->Load((*chunks_)[chunk_++], bytes_);
        at_ = 0;
    }
    memcpy(&event, &bytes_[at_], sizeof event);
    at_ += sizeof event;
    if (event.kind == Event::Copy) {
        memcpy(&transfer, &bytes_[at_], sizeof transfer);
        at_ += sizeof transfer;
    }
    return true;
}

}  // namespace opreg::host::timing
