#include <cstddef>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>

#include "weft/inspect.h"
#include "weft/internal/fiber_dump.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/stack_pages.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/thread_state.h"

namespace weft {
namespace internal {
namespace {

std::string StateText(const FiberInfo& info) {
  constexpr std::string_view kStates[] = {"fresh", "running", "suspended",
                                          "hibernated", "done"};
  std::string text(kStates[static_cast<int>(info.state)]);
  if (!info.waiting_for.empty()) {
    text.append(", waiting for ").append(info.waiting_for);
  }
  return text;
}

// An unwinder needs the frames at their own addresses.
void AppendHibernated(std::string& out, FiberRecord& fiber,
                      const FiberInfo& info) {
  StackRecord& stack = StackOf(fiber);
  const std::byte* lowest = stack.top - info.roots.size();
  if (WakeStack(stack)) return;
  // If it is nested, its resumer is still hibernated and cannot be read.
  void* const resumer = std::exchange(fiber.resumer.frame, nullptr);
  AppendBacktrace(out, info.stack_pointer, info.stack);
  fiber.resumer.frame = resumer;
  HibernateStack(stack, lowest);  // If that fails, it is resumed just as well.
}

std::string Describe(FiberRecord& fiber, const FiberInfo& info) {
  std::string out;
  AppendHeading(out, "fiber", info.name, StateText(info));
  if (fiber.progress == Progress::kFresh || fiber.progress == Progress::kDone) {
    return out;
  }
  if (StackOf(fiber).hibernation) {
    AppendHibernated(out, fiber, info);
  } else if (info.stack_pointer || Thread().fiber == &fiber) {
    AppendBacktrace(out, info.stack_pointer, info.stack);
  } else {
    out += "  (on another thread)\n";
  }
  return out;
}

}  // namespace
}  // namespace internal

void DumpFibers(std::ostream& out) {
  internal::ForEachFiber(
      [](internal::FiberRecord& fiber, const FiberInfo& info, void* stream) {
        *static_cast<std::ostream*>(stream) << internal::Describe(fiber, info);
      },
      &out);
  if (const auto append = internal::append_guest_fibers.load()) {
    std::string guests;
    append(guests);
    out << guests;
  }
}

}  // namespace weft
