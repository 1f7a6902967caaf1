#include "runtime/guest/listing.h"

#include <algorithm>
#include <system_error>
#include <vector>

#include "runtime/guest/books.h"
#include "runtime/guest/context_memory.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/record.h"
#include "weft/arch/attributes.h"
#include "weft/guest.h"
#include "weft/internal/outcome.h"
#include "weft/internal/raise.h"

namespace weft::guest {
namespace internal {
namespace {

State PublicState(Resume resume) {
  if (IsSuspended(resume)) return State::kSuspended;
  if (resume == Resume::kFresh) return State::kFresh;
  return resume == Resume::kRunning ? State::kRunning : State::kExited;
}

std::vector<FiberInfo> DescribeAll() {
  const auto lock = LockBooks();
  std::vector<FiberInfo> fibers;
  fibers.reserve(books.records - books.finalized);
  ForEachRecord([&](const Record& record) {
    if (StateOf(record) != Resume::kFinalized) {
      fibers.push_back(Describe(record));
    }
  });
  return fibers;
}

[[noreturn]] WEFT_NOINLINE void RaiseNoMemory() {
  weft::internal::Raise(std::make_error_code(std::errc::not_enough_memory),
                        "weft::guest::ListFibers");
}

}  // namespace

FiberInfo Describe(const Record& record) {
  const Resume resume = StateOf(record);
  FiberInfo info = {.fiber = AddressOf(&record),
                    .name = {},
                    .state = PublicState(resume),
                    .entry = record.entry,
                    .arg_on_initialize = record.arg_on_initialize,
                    .context = {ContextOf(record), record.context_size},
                    .frame = IsSuspended(resume) ? FrameOf(resume) : nullptr};
  std::ranges::copy(record.name, info.name);
  return info;
}

}  // namespace internal

std::vector<FiberInfo> ListFibers() {
  std::vector<FiberInfo> fibers;
  const bool failed = internal::WithRoom([&fibers] {
    weft::internal::Outcome<void> outcome;
    outcome.Capture([&fibers] { fibers = internal::DescribeAll(); });
    return outcome.exception() ? 1 : 0;
  });
  if (failed) internal::RaiseNoMemory();
  return fibers;
}

}  // namespace weft::guest
