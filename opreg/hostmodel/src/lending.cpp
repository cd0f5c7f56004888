// Lets kernels run on a caller's own memory, such as torch's CPU tensors, so that a call copies nothing.
#include <pthread.h>

#include <algorithm>
#include <vector>

#include "model/remote.h"

extern "C" void opregHostResetCounts();
extern "C" void opregHostWaive(const char* list);

namespace opreg::host {
namespace {

struct Range {
    uint8_t* start;
    uint64_t bytes;
};

pthread_mutex_t loanLock = PTHREAD_MUTEX_INITIALIZER;
// Never destroyed, as another thread may be in a call when the process ends.
std::vector<Range>& lent = *new std::vector<Range>;

void LockLoan()
{
    pthread_mutex_lock(&loanLock);
}

void UnlockLoan()
{
    pthread_mutex_unlock(&loanLock);
}

// A fork waits for another thread's loan, which nobody in the child would end.
[[maybe_unused]] const int forkHandlers = pthread_atfork(LockLoan, UnlockLoan, UnlockLoan);

}  // namespace
}  // namespace opreg::host

using namespace opreg::host;

// Until opregHostEndLoan, each (start, bytes) counts as an allocation, and those that overlap count as one.
// There is one loan at a time. No waiver holds during it, since such memory has no margins.
extern "C" OPREG_API void opregHostBeginLoan(const void* ranges, uint64_t count)
{
    LockLoan();
    const Range* first = static_cast<const Range*>(ranges);
    lent.assign(first, first + count);
    std::sort(lent.begin(), lent.end(), [](const Range& a, const Range& b) { return a.start < b.start; });
    size_t kept = 0;
    for (const Range range : lent) {
        Range* last = kept > 0 ? &lent[kept - 1] : nullptr;
        if (last != nullptr && range.start < last->start + last->bytes) {
            last->bytes = std::max<uint64_t>(last->bytes, range.start + range.bytes - last->start);
        } else {
            lent[kept++] = range;
        }
    }
    lent.resize(kept);
    for (const Range& range : lent) {
        AddAllocation(range.start, range.bytes);
    }
    opregHostWaive("");
    opregHostResetCounts();  // they are kept by address, and would grow with every call
}

extern "C" OPREG_API void opregHostEndLoan()
{
    opregHostWaive(nullptr);
    for (const Range& range : lent) {
        RemoveAllocation(range.start);
    }
    UnlockLoan();
}
