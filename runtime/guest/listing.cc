#include "runtime/guest/listing.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <system_error>
#include <vector>

#include "runtime/guest/description.h"
#include "runtime/guest/native_host.h"
#include "runtime/guest/record.h"
#include "runtime/guest/record_table.h"
#include "runtime/guest/scratch_stack.h"
#include "weft/arch/attributes.h"
#include "weft/guest.h"
#include "weft/internal/outcome.h"
#include "weft/internal/raise.h"

namespace weft::guest {
namespace internal {
namespace {

std::vector<FiberInfo> DescribeAll() {
  const RecordTable& table = native_library.fibers;
  std::vector<FiberInfo> fibers;
  fibers.reserve(table.CountLive());
  table.ForEach([&](const Record& record, Address address) {
    if (const auto info = DescribeForHost(record, address)) {
      fibers.push_back(*info);
    }
  });
  return fibers;
}

[[noreturn]] WEFT_NOINLINE void RaiseNoMemory() {
  weft::internal::Raise(std::make_error_code(std::errc::not_enough_memory),
                        "weft::guest::ListFibers");
}

}  // namespace

std::optional<FiberInfo> DescribeForHost(const Record& record,
                                         Address address) {
  const Resume resume = StateOf(record);
  Description fiber;
  if (resume == Resume::kFinalized ||
      !RecordTable::Describe(record, address, fiber)) {
    return std::nullopt;
  }
  FiberInfo info = {.fiber = ToPointer<SceFiber>(address),
                    .name = {},
                    .state = PublicState(resume),
                    .entry = ToEntry(fiber.entry),
                    .arg_on_initialize = fiber.argument,
                    .context = {ToPointer<std::byte>(fiber.context),
                                static_cast<std::size_t>(fiber.context_size)},
                    .frame = IsSuspended(resume) ? FrameOf(resume) : nullptr};
  std::memcpy(info.name, fiber.name.data(), sizeof info.name);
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
