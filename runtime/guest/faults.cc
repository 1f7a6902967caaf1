#include "runtime/guest/faults.h"

#include <atomic>
#include <cstdint>
#include <string_view>

#include "runtime/base/message.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/host_calls.h"
#include "runtime/guest/listing.h"
#include "runtime/guest/record.h"
#include "runtime/guest/scratch_stack.h"
#include "weft/arch/attributes.h"
#include "weft/guest.h"
#include "weft/internal/fatal.h"

namespace weft::guest {
namespace internal {
namespace {

struct Fault {
  std::string_view what;
  std::atomic<FaultHandler> handler = nullptr;
};

constinit Fault entry_returned = {"returned from its entry"};
constinit Fault overflow = {"overflowed its context"};

FiberInfo DescribeRunning(const GuestThread& thread) {
  return *DescribeForHost(*thread.running, AddressOf(thread.running));
}

[[noreturn]] void Die(const FiberInfo& fiber, std::string_view what) {
  weft::internal::Message message;
  message.Text("guest fiber ").Quoted(fiber.name).Text(" ").Text(what);
  message.Text(" (SceFiber at ").Address(fiber.fiber);
  message.Text(", context of ").Number(fiber.context.size()).Text(" bytes)");
  message.Die();
}

[[noreturn]] void CallHandler(void* /*data*/, void* /*from*/, void* argument) {
  const Fault& fault = *static_cast<const Fault*>(argument);
  const FiberInfo fiber = DescribeRunning(ThisGuestThread());
  if (const FaultHandler handler = fault.handler) handler(fiber);
  Die(fiber, fault.what);
}

template <Fault& kFault>
Resumption Report(GuestThread& thread, void* caller) {
  // Even with no handler, as a backtrace from there leads into the fiber.
  void* const frame = DivertToHostStack(thread, caller, CallHandler, &kFault);
  if (!frame) Die(DescribeRunning(thread), kFault.what);
  return {frame};
}

}  // namespace

void* PrimeEntryReturnedReport(GuestThread& thread) {
  return PrimeJob<Report<entry_returned>>(thread);
}

void* PrimeOverflowReport(GuestThread& thread) {
  thread.running->overflow_reported = true;  // The handler may suspend.
  return PrimeJob<Report<overflow>>(thread);
}

void DieOfNoHostStack() {
  WithRoom([]() -> std::int32_t {
    const GuestThread& thread = *ThreadForQueries();
    if (!thread.running) {
      weft::internal::Die("a guest thread found no memory for a host stack");
    }
    Die(DescribeRunning(thread), "found no memory for a host stack");
  });
  WEFT_TRAP();
}

}  // namespace internal

FaultHandler SetEntryReturnedHandler(FaultHandler handler) noexcept {
  return internal::entry_returned.handler.exchange(handler);
}

FaultHandler SetOverflowHandler(FaultHandler handler) noexcept {
  return internal::overflow.handler.exchange(handler);
}

}  // namespace weft::guest
