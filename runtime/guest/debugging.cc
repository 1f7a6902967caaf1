#include "runtime/guest/debugging.h"

#include <cstddef>

#include "runtime/base/debug_layout.h"
#include "runtime/guest/books.h"
#include "runtime/guest/record.h"

namespace weft::guest::internal {

extern "C" WEFT_API constinit const weft::internal::DebugEntry
    weft_debug_guests[] = {
        {"shelves", 0, &books.shelves},
        {"shelf.older", offsetof(Shelf, older)},
        {"shelf.records", kShelfSize},
        {"guest.size", sizeof(Record)},
        {"guest.address", offsetof(Record, address)},
        {"guest.frame", offsetof(Record, frame)},
        {"guest.context", offsetof(Record, context)},
        {"guest.context_size", offsetof(Record, context_size)},
        {"guest.name", offsetof(Record, name)},
        {"guest.running", static_cast<std::size_t>(Resume::kRunning)},
        {"guest.finalized", static_cast<std::size_t>(Resume::kFinalized)},
        {"guest.exited", static_cast<std::size_t>(Resume::kExited)},
        {"guest.fresh", static_cast<std::size_t>(Resume::kFresh)},
        {}};

void ShowToDebuggers() { weft::internal::KeepLinked(weft_debug_guests); }

}  // namespace weft::guest::internal
