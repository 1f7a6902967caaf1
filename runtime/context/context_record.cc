#include "weft/internal/context_record.h"

#include <cstddef>
#include <new>
#include <string_view>

#include "runtime/base/message.h"
#include "runtime/base/process.h"
#include "weft/arch/arch.h"
#include "weft/internal/fatal.h"
#include "weft/internal/stack_object.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"

namespace weft::internal {
namespace {

static_assert(sizeof(ContextRecord) <= kClientDataBytes);

std::string_view NoName(const StackRecord&) noexcept { return {}; }

bool DetachPlainContext(StackRecord& stack) noexcept {
  if (!CallerRunsOn(stack)) return true;
  if (os::IsExiting()) return false;
  Die("a Stack was destroyed or reused by the code that runs on it");
}

bool DetachContext(StackRecord& stack) noexcept {
  if (!DetachPlainContext(stack)) return false;
  const ContextRecord& context = ContextOn(stack);
  if (context.destroy) context.destroy(context.body);
  Retire(context.annotation);
  return true;
}

}  // namespace

constinit const StackClient kContextClient = {DetachContext, NoName};
constinit const StackClient kPlainContextClient = {DetachPlainContext, NoName};
constinit const StackClient kCallClient = {DetachContext, NoName,
                                           /*refuses_reuse=*/true};

StackProblem FindStackProblem(const StackRecord* stack, std::size_t body_size,
                              std::size_t body_alignment) noexcept {
  if (!stack) return StackProblem::kNoStack;
  if (stack->client && (stack->client->refuses_reuse || CallerRunsOn(*stack))) {
    return StackProblem::kInUse;
  }
  return FitsOnStack(*stack, body_size, body_alignment)
             ? StackProblem::kNone
             : StackProblem::kTooSmall;
}

void PrepareStackSlowly(StackRecord* stack, std::size_t body_size,
                        std::size_t body_alignment) noexcept {
  const StackProblem problem =
      FindStackProblem(stack, body_size, body_alignment);
  if (problem == StackProblem::kNoStack) Die("an empty Stack cannot be run on");
  if (problem == StackProblem::kTooSmall) {
    Message()
        .Text("a body of ")
        .Number(body_size)
        .Text(" bytes does not fit a Stack of ")
        .Number(stack->top - stack->limit)
        .Die();
  }
  DetachForReuse(*stack);
}

void* PrimeContextSlowly(StackRecord& stack, arch::Entry entry, void* body,
                         void (*destroy)(void*) noexcept,
                         arch::Fp fp) noexcept {
  const Primed primed =
      SlowPrime(Below(stack, body), entry, &stack,
                fp == arch::Fp::kKept ? arch::CurrentFpControl()
                                      : arch::kDefaultFpControl,
                nullptr, stack.top);
  ::new (stack.client_data) ContextRecord{body, destroy, primed.annotation};
  stack.client = &kContextClient;
  return primed.frame;
}

void DetachForReuse(StackRecord& stack) noexcept {
  if (stack.client == &kCallClient) {
    Die("a Stack was reused during a CallOnStack on it, which has not returned "
        "or was left by longjmp");
  }
  if (!DetachClient(stack)) Die("a Stack that is in use was reused");
}

}  // namespace weft::internal
