#include <cstddef>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/base/call_line.h"
#include "runtime/base/message.h"
#include "runtime/inspect/call_chain.h"
#include "runtime/stack/pages.h"
#include "weft/guest.h"
#include "weft/inspect.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/stack_record.h"

namespace weft {
namespace internal {
namespace {

constexpr std::size_t kMostCalls = 128;

void AppendLine(std::string& out, const Message& line) {
  out.append(line.view()).push_back('\n');
}

// Appends a line such as: fiber "NAME" STATE.
void AppendHeading(std::string& out, std::string_view kind,
                   std::string_view name, std::string_view state) {
  // Even with every byte escaped, a name must leave room for the state.
  AppendLine(out, Message()
                      .Text(kind)
                      .Text(" ")
                      .Quoted(name.substr(0, 100))
                      .Text(" ")
                      .Text(state));
}

// Appends the symbolized calls of the context suspended at `frame`, or of the
// caller if that is null. They end where they leave `stack`.
void AppendBacktrace(std::string& out, const void* frame,
                     std::span<const std::byte> stack) {
  std::vector<Call> room(kMostCalls);
  std::size_t depth = 0;
  for (const Call& call : FindCalls(frame, stack, room)) {
    AppendLine(out, CallLine(depth++, call.pc, call.inside));
  }
  if (depth == 0) out += "  (no backtrace)\n";
  if (depth == kMostCalls) out += "  ...\n";
}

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
  } else if (info.stack_pointer || RunningSlot() == &fiber) {
    AppendBacktrace(out, info.stack_pointer, info.stack);
  } else {
    out += "  (on another thread)\n";
  }
  return out;
}

std::string Describe(const guest::FiberInfo& info) {
  constexpr std::string_view kStates[] = {"fresh", "suspended", "running",
                                          "exited"};
  std::string out;
  AppendHeading(out, "guest fiber", info.name,
                kStates[static_cast<int>(info.state)]);
  SceFiber* self = nullptr;
  sceFiberGetSelf(&self);
  if (info.frame || info.fiber == self)
    AppendBacktrace(out, info.frame, info.context);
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
  for (const guest::FiberInfo& info : guest::ListFibers()) {
    out << internal::Describe(info);
  }
}

}  // namespace weft
