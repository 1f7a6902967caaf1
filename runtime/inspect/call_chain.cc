#include "runtime/inspect/call_chain.h"

#include <unwind.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <system_error>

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

_Unwind_Reason_Code Step(_Unwind_Context* context, void* argument) {
  Walk& walk = *static_cast<Walk*>(argument);
  const std::uintptr_t sp = _Unwind_GetCFA(context);
  if (Holds(walk.skipped, sp)) return _URC_NO_REASON;
  int is_exact = 0;
  const auto* pc =
      reinterpret_cast<const char*>(_Unwind_GetIPInfo(context, &is_exact));
  const bool is_on_stack = Holds(walk.stack, sp);
  if (!pc || (walk.has_entered && !is_on_stack)) return _URC_END_OF_STACK;
  walk.has_entered = is_on_stack;
  walk.calls[walk.size++] = {pc, is_exact ? pc : pc - 1};
  return walk.size < walk.calls.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// An unwinder starts only where it is called. So it is called in a scratch
// context, whose stack is linked to the suspended frame.
void WalkFrom(const void* frame, Walk& walk) {
  std::error_code error;
  const Stack scratch = Stack::TryCreate(Stack::kDefaultSize, error);
  if (!scratch) return;
  walk.skipped = scratch.memory();
  const arch::Entry entry = [](void* /*data*/, void* caller, void* argument) {
    _Unwind_Backtrace(Step, argument);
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
    _Unwind_Backtrace(Step, &walk);
  }
  return calls.first(walk.size);
}

}  // namespace weft::internal
