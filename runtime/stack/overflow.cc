// Reports of faults in a guard or in a hibernated stack.

#include <atomic>
#include <cstddef>
#include <mutex>

#include "runtime/base/errno_saver.h"
#include "runtime/base/message.h"
#include "runtime/stack/backtrace.h"
#include "runtime/stack/os.h"
#include "runtime/stack/pool.h"
#include "runtime/stack/slab.h"
#include "weft/internal/size_class.h"
#include "weft/internal/stack_record.h"
#include "weft/stack.h"

namespace weft {
namespace internal {
namespace {

Message& Describe(Message& message, const StackRecord& stack) {
  const StackClient* client = stack.client;
  message.FiberName(client ? client->name(stack) : "");
  const std::size_t bytes = kClassBytes[stack.size_class];
  return message.Text(", stack size ")
      .Number(bytes)
      .Text(" bytes (")
      .Number(bytes >> 10)
      .Text(" KiB)");
}

struct Fault {
  const void* address;
  const StackRecord& stack;
};

void PrintReport(const void* fault) {
  const auto& [address, stack] = *static_cast<const Fault*>(fault);
  Message message;
  message.Text(address < stack.limit ? "stack overflow in "
                                     : "access to the hibernated stack of ");
  Describe(message, stack).Text(", at ").Address(address).Print();
  PrintBacktrace();
}

void PrintCutShort(const void*) {
  Message().Text("  (the backtrace was cut short)").Print();
}

// Keeps its frame small, for a host's small signal stack.
bool ReportFault(const void* address) noexcept {
  const SlabReader reader;
  const StackRecord* stack = reader.Find(address);
  if (!stack ||
      (address >= stack->limit && !(stack->client && stack->hibernation))) {
    return false;
  }
  const Fault fault = {address, *stack};
  if (!os::RunReport(PrintReport, &fault))
    os::RunReport(PrintCutShort, nullptr);
  return true;
}

}  // namespace

// Changed under PoolMutex.
constinit std::atomic<OverflowHandler> overflow_handler =
    OverflowHandler::kAbsent;

void InstallOverflowHandler() noexcept {
  const ErrnoSaver errno_saver;
  PrepareBacktrace();
  const std::lock_guard lock(PoolMutex());
  if (overflow_handler != OverflowHandler::kAbsent) return;
  os::InstallFaultHandler(ReportFault);
  overflow_handler = OverflowHandler::kInstalled;
}

void PrepareThreadForOverflow() noexcept {
  const ErrnoSaver errno_saver;
  if (overflow_handler != OverflowHandler::kForbidden)
    os::PrepareThreadForFaults();
}

}  // namespace internal

void DisableOverflowReports() noexcept {
  using internal::OverflowHandler;
  const std::lock_guard lock(internal::PoolMutex());
  if (internal::overflow_handler.exchange(OverflowHandler::kForbidden) ==
      OverflowHandler::kInstalled) {
    internal::os::RemoveFaultHandler();
  }
}

}  // namespace weft
