#include "weft/internal/context_tenant.h"

#include <cstddef>
#include <functional>
#include <new>
#include <string_view>

#include "weft/arch/arch.h"
#include "weft/internal/fatal.h"
#include "weft/internal/stack_object.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"

namespace weft::internal {
namespace {

static_assert(sizeof(ContextLodger) <= kAnnexBytes);

std::string_view NoName(const StackRecord&) noexcept { return {}; }

void EvictContext(StackRecord& stack) noexcept {
  const auto* here = static_cast<std::byte*>(__builtin_frame_address(0));
  if (std::less()(here, stack.top) && !std::less()(here, stack.limit)) {
    Die("a Stack was destroyed or reused by the code that runs on it");
  }
  auto& lodger = *std::launder(reinterpret_cast<ContextLodger*>(stack.annex));
  if (lodger.body) lodger.destroy(lodger.body);
  Retire(lodger.annotation);
}

constexpr Tenant kContext = {EvictContext, NoName};
// Evicted only if the call was suspended and then abandoned.
constexpr Tenant kCall = {EvictContext, NoName};

}  // namespace

StackRecord& VacateStack(StackRecord* stack, std::size_t body_size,
                         std::size_t body_alignment) noexcept {
  if (!stack) Die("an empty Stack cannot be run on");
  if (!FitsOnStack(*stack, body_size, body_alignment)) {
    Message()
        .Text("a body of ")
        .Number(body_size)
        .Text(" bytes does not fit a Stack of ")
        .Number(stack->top - stack->limit)
        .Die();
  }
  if (stack->tenant == &kCall)
    Die("a Stack was reused during a CallOnStack on it");
  WatchForOverflow();
  Evict(*stack);
  return *stack;
}

void* LodgeContext(StackRecord& stack, const arch::StackExtent& below,
                   arch::Entry entry, void* body,
                   void (*destroy)(void*) noexcept) noexcept {
  auto* lodger = ::new (stack.annex) ContextLodger{body, destroy, nullptr};
  const Primed primed = Prime(Thread(), below, entry, lodger,
                              arch::CurrentFpControl(), nullptr, stack.top);
  lodger->annotation = primed.annotation;
  stack.tenant = &kContext;
  return primed.frame;
}

void CallOnVacantStack(StackRecord* stack, void (*function)(void*),
                       void* argument) noexcept {
  VacateStack(stack, 0, 1).tenant = &kCall;
  auto* lodger = ::new (stack->annex) ContextLodger{};
  CallOnExtent(stack->extent(), function, argument, lodger->annotation);
  stack->tenant = nullptr;
}

}  // namespace weft::internal
