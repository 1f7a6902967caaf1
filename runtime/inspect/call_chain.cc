#include "runtime/inspect/call_chain.h"

#include <cstddef>
#include <cstdint>
#include <span>
#include <system_error>

#include "runtime/base/unwinder.h"
#include "weft/arch/arch.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"
#include "weft/stack.h"

namespace weft::internal {
namespace {

struct Walk {
  std::span<const std::byte> stack;
  std::span<Call> calls;
  std::span<const std::byte> skipped = {};
  bool has_entered = false;
  std::size_t size = 0;
  arch::Link link = {};
};

bool Holds(std::span<const std::byte> stack, std::uintptr_t sp) {
  return sp - reinterpret_cast<std::uintptr_t>(stack.data()) <= stack.size();
}

bool Step(const CallFrame& frame, Walk& walk) {
  if (Holds(walk.skipped, frame.sp())) return true;
  const auto* pc = reinterpret_cast<const char*>(frame.pc());
  const bool is_on_stack = Holds(walk.stack, frame.sp());
  if (!pc || (walk.has_entered && !is_on_stack)) return false;
  walk.has_entered = is_on_stack;
  walk.calls[walk.size++] = {pc, frame.is_exact() ? pc : pc - 1};
  return walk.size < walk.calls.size();
}

WEFT_ALWAYS_INLINE void WalkFromHere(Walk& walk) {
  WalkStack([&](const CallFrame& frame) { return Step(frame, walk); });
}

// An unwinder starts only where it is called. So it is called in a scratch
// context, whose stack is linked to the suspended frame.
void WalkFrom(const void* frame, Walk& walk) {
  std::error_code error;
  const Stack scratch = Stack::TryCreate(Stack::kDefaultSize, error);
  if (!scratch) return;
  walk.skipped = scratch.memory();
  const arch::Entry entry = [](void* /*data*/, void* caller, void* argument) {
    WalkFromHere(*static_cast<Walk*>(argument));
    Leave<arch::Fp::kKept>(Thread(), caller, nullptr);
  };
  const Primed primed = Prime(Thread(), RecordOf(scratch)->extent(), entry,
                              &walk, arch::CurrentFpControl(), &walk.link);
  walk.link.frame = const_cast<void*>(frame);
  Switch<arch::Fp::kKept>(Thread(), primed.frame, nullptr);
  Retire(primed.annotation);
}

}  // namespace

std::span<Call> FindCalls(const void* frame, std::span<const std::byte> stack,
                          std::span<Call> calls) {
  Walk walk = {.stack = stack, .calls = calls};
  if (frame) {
    WalkFrom(frame, walk);
  } else {
    WalkFromHere(walk);
  }
  return calls.first(walk.size);
}

}  // namespace weft::internal
