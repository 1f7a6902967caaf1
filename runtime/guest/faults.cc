#include "runtime/guest/faults.h"

#include <atomic>
#include <string_view>

#include "runtime/base/message.h"
#include "runtime/guest/books.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/host_stack.h"
#include "runtime/guest/listing.h"
#include "runtime/guest/record.h"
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
  const auto lock = LockBooks();
  return Describe(*thread.running);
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

Resumption Report(Fault& fault, GuestThread& thread, void* caller) {
  // Even with no handler, as a backtrace from there leads into the fiber.
  void* const frame = DivertToHostStack(thread, caller, CallHandler, &fault);
  if (!frame) Die(DescribeRunning(thread), fault.what);
  return {frame};
}

}  // namespace

Resumption ReportEntryReturned(GuestThread& thread, void* caller) {
  return Report(entry_returned, thread, caller);
}

Resumption ReportOverflow(GuestThread& thread, void* caller) {
  thread.running->overflow_reported = true;  // The handler may suspend.
  return Report(overflow, thread, caller);
}

Resumption ReportNoHostStack(GuestThread& thread, void* /*caller*/) {
  Die(DescribeRunning(thread), "found no memory for a host stack");
}

}  // namespace internal

FaultHandler SetEntryReturnedHandler(FaultHandler handler) noexcept {
  return internal::entry_returned.handler.exchange(handler);
}

FaultHandler SetOverflowHandler(FaultHandler handler) noexcept {
  return internal::overflow.handler.exchange(handler);
}

}  // namespace weft::guest
