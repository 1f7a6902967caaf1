// Starts the chain of exception handlers on a new stack.

#include <windows.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "weft/arch/arch.h"

extern "C" EXCEPTION_DISPOSITION weft_arch_unhandled(EXCEPTION_RECORD*, void*,
                                                     CONTEXT*, void*);

namespace weft::arch::internal {
namespace {

using Handler = void (*)();

constexpr std::uintptr_t kEndOfChain = ~std::uintptr_t{0};

// The system does not export its final handler, but ends every thread's chain
// with the same one. Null on a stack that its maker gave no chain.
Handler FinalHandler() {
  static constinit std::atomic<Handler> known = nullptr;
  Handler handler = known.load(std::memory_order_relaxed);
  if (handler) return handler;
  auto next = reinterpret_cast<std::uintptr_t>(ReadTeb(0));
  while (next != kEndOfChain) {
    const auto& record = *reinterpret_cast<const HandlerRecord*>(next);
    handler = record.handler;
    next = record.next;
  }
  if (handler) known.store(handler, std::memory_order_relaxed);
  return handler;
}

// While the thread is still on the stack that the system gave it.
__attribute__((constructor(200))) void FindFinalHandlerEarly() {
  FinalHandler();
}

}  // namespace

void DescribeStack(const StackExtent& stack, StackFields& fields,
                   StackBottom& bottom) noexcept {
  if (stack.parent) {
    // The parent's handlers are still on this stack, where a longjmp to one of
    // its frames expects them.
    fields = static_cast<const Frame*>(stack.parent)->stack;
    RefreshLimit(TopOf<PrimedFrame>(stack));
    return;
  }
  const Handler final_handler = FinalHandler();
  bottom.last = {kEndOfChain, final_handler};
  bottom.unhandled = {final_handler
                          ? reinterpret_cast<std::uintptr_t>(&bottom.last)
                          : kEndOfChain,
                      reinterpret_cast<Handler>(weft_arch_unhandled)};
  fields = FieldsOf(stack);
  fields.exception_list = reinterpret_cast<std::uintptr_t>(&bottom.unhandled);
}

StackExtent ExtentBelow(const void* frame, std::byte* top) noexcept {
  const StackFields& stack = static_cast<const Frame*>(frame)->stack;
  return {stack.deallocation, stack.limit, top, frame};
}

void CallAsContext(const StackExtent& stack, void (*function)(void*),
                   void* argument) noexcept {
  const Entry entry = [](void* data, void* from, void* callee) {
    (*static_cast<void (**)(void*)>(callee))(data);
    Leave<Fp::kShared>(from, nullptr);
  };
  Link link;
  void* frame = Prime(stack, entry, static_cast<void*>(&function),
                      kDefaultFpControl, &link);
  InlineSwitch<Fp::kShared, true>(&link.frame, frame, argument);
}

}  // namespace weft::arch::internal
