#include "runtime/guest/debugging.h"

#include <cstddef>
#include <string>
#include <string_view>

#include "runtime/base/debug_layout.h"
#include "runtime/guest/books.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/record.h"
#include "weft/guest.h"
#include "weft/internal/fiber_dump.h"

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

namespace {

std::string_view StateText(State state) {
  if (state == State::kFresh) return "fresh";
  if (state == State::kRunning) return "running";
  return state == State::kSuspended ? "suspended" : "exited";
}

void AppendGuestFibers(std::string& out) {
  const Record* const self = RunningFiber();
  for (const FiberInfo& info : ListFibers()) {
    weft::internal::AppendHeading(out, "guest fiber", info.name,
                                  StateText(info.state));
    if (info.frame || (self && self->address == info.fiber)) {
      weft::internal::AppendBacktrace(out, info.frame, info.context);
    }
  }
}

}  // namespace

void ShowToDebuggers() {
  weft::internal::KeepLinked(weft_debug_guests);
  weft::internal::append_guest_fibers = AppendGuestFibers;
}

}  // namespace weft::guest::internal
