// Calls from a context to a host stack and back. They are switches, since only
// a switch tells exactly how much of the stack it leaves is in use. They share
// floating-point control, as calls do.

#include "runtime/guest/host_stack.h"

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <new>
#include <span>
#include <string_view>
#include <system_error>
#include <utility>

#include "runtime/guest/context_memory.h"
#include "runtime/guest/faults.h"
#include "runtime/guest/guest_thread.h"
#include "runtime/guest/record.h"
#include "runtime/guest/thread_stack.h"
#include "weft/arch/arch.h"
#include "weft/guest.h"
#include "weft/internal/stack_cache.h"
#include "weft/internal/stack_record.h"
#include "weft/internal/switch.h"

namespace weft::guest {
namespace internal {
namespace {

using ::weft::internal::Retire;
using ::weft::internal::Thread;

constinit std::atomic<std::size_t> host_stack_size = kDefaultHostStackSize;

// One call onto another stack. The link holds the caller's frame.
struct Visit {
  arch::Link link;
  Annotation* annotation;
  void (*function)(void*);
  void* argument;
};

// In the annex of a borrowed stack.
struct Loan {
  const Record* fiber;
  StackRecord* outer;
  Visit to_host;
  Visit to_guest;  // Its function is null unless a callback is under way.
};

static_assert(sizeof(Loan) <= weft::internal::kClientDataBytes);

Loan& LoanOf(StackRecord& stack) {
  return *std::launder(reinterpret_cast<Loan*>(stack.client_data));
}

constexpr weft::internal::StackClient kBorrower = {
    .detach =
        [](StackRecord& stack) noexcept {
          Retire(LoanOf(stack).to_guest.annotation);
          Retire(LoanOf(stack).to_host.annotation);
          return true;
        },
    .name = [](const StackRecord& stack) noexcept -> std::string_view {
      return LoanOf(const_cast<StackRecord&>(stack)).fiber->name;
    }};

// The host stack that `fiber` is on, or null if it is on the guest's.
StackRecord* HostStackInUse(const Record& fiber) {
  StackRecord* const stack = fiber.live.host_stack;
  return stack && !LoanOf(*stack).to_guest.function ? stack : nullptr;
}

bool HasFittingSpare(const GuestThread& thread) {
  const StackRecord* const spare = thread.spare_host_stack;
  return spare && static_cast<std::size_t>(spare->top - spare->limit) >=
                      host_stack_size.load(std::memory_order_relaxed);
}

void ReplaceSpare(GuestThread& thread, StackRecord* stack) {
  if (thread.spare_host_stack) ReleaseStack(thread.spare_host_stack);
  thread.spare_host_stack = stack;
}

// Needs room.
bool AcquireSpare(GuestThread& thread) {
  std::error_code error;
  ReplaceSpare(thread, weft::internal::AcquireStack(host_stack_size, error));
  return thread.spare_host_stack != nullptr;
}

WEFT_ALWAYS_INLINE StackRecord& BorrowSpare(GuestThread& thread) {
  StackRecord& stack = *std::exchange(thread.spare_host_stack, nullptr);
  Record& fiber = *thread.running;
  new (stack.client_data) Loan{&fiber, fiber.live.host_stack, {}, {}};
  stack.client = &kBorrower;
  fiber.live.host_stack = &stack;
  return stack;
}

StackRecord* EndLoan(Record& fiber) {
  StackRecord* const stack = fiber.live.host_stack;
  fiber.live.host_stack = LoanOf(*stack).outer;
  DetachClient(*stack);
  return stack;
}

[[noreturn]] void Arrive(void* /*data*/, void* caller, void* argument) {
  Visit& visit = *static_cast<Visit*>(argument);
  visit.link.frame = caller;
  visit.function(visit.argument);
  Leave<arch::Fp::kShared>(Thread(), visit.link.frame, nullptr);
}

// Not inline: the registers that it saves would stay on the context while the
// caller waits for the steward.
WEFT_NOINLINE void MakeVisit(Visit& visit, const arch::StackExtent& stack,
                             void (*function)(void*), void* argument) {
  visit.function = function;
  visit.argument = argument;
  const ThreadState& state = Thread();
  const auto primed = Prime(state, stack, Arrive, &visit,
                            arch::CurrentFpControl(), &visit.link);
  visit.annotation = primed.annotation;
  Switch<arch::Fp::kShared>(state, primed.frame, nullptr);
  Retire(std::exchange(visit.annotation, nullptr));
  visit.function = nullptr;
}

// Likewise: on Win64 a caller of Delegate saves ten vector registers.
WEFT_NOINLINE std::int32_t DelegateApart(Job job) { return Delegate(job); }

Resumption AcquireSpareJob(GuestThread& thread, void* caller) {
  return {caller, AcquireSpare(thread) ? SCE_OK : SCE_FIBER_ERROR_AGAIN};
}

Resumption EndLoanJob(GuestThread& thread, void* caller) {
  ReplaceSpare(thread, EndLoan(*thread.running));
  return {caller};
}

WEFT_ALWAYS_INLINE std::int32_t CallOnHost(void (*function)(void*),
                                           void* argument) {
  Record* const fiber = RunningFiber();
  if (!fiber || HostStackInUse(*fiber)) {
    function(argument);
    return SCE_OK;
  }
  if (!HasFittingSpare(ThisGuestThread())) {
    if (const std::int32_t error = DelegateApart(AcquireSpareJob)) return error;
  }
  StackRecord& stack = BorrowSpare(ThisGuestThread());
  MakeVisit(LoanOf(stack).to_host, stack.extent(), function, argument);
  GuestThread& thread = ThisGuestThread();  // Perhaps another one by now.
  if (thread.spare_host_stack) return DelegateApart(EndLoanJob);
  thread.spare_host_stack = EndLoan(*fiber);
  return SCE_OK;
}

}  // namespace

arch::StackExtent GuestStack(const GuestThread& thread) {
  std::byte* const context = ContextOf(*thread.running);
  if (!context) return thread.below_run;
  return {context, context, context + thread.running->context_size};
}

void* DivertToHostStack(GuestThread& thread, void* caller, arch::Entry entry,
                        void* argument) {
  if (!HasFittingSpare(thread) && !AcquireSpare(thread)) return nullptr;
  StackRecord& stack = BorrowSpare(thread);
  Visit& visit = LoanOf(stack).to_host;
  const auto primed = Prime(Thread(), stack.extent(), entry, argument,
                            arch::kDefaultFpControl, &visit.link);
  visit.link.frame = caller;
  visit.annotation = primed.annotation;
  return primed.frame;
}

void DropFrames(Record& record) {
  while (record.live.host_stack) ReleaseStack(EndLoan(record));
  Retire(std::exchange(record.live.annotation, nullptr));
}

void CallOnHostStackOrDie(void (*function)(void*), void* argument) noexcept {
  if (CallOnHost(function, argument) != SCE_OK)
    DelegateApart(ReportNoHostStack);
}

void CallOnGuestStack(void (*function)(void*), void* argument) noexcept {
  const Record* const fiber = RunningFiber();
  StackRecord* const host_stack = fiber ? HostStackInUse(*fiber) : nullptr;
  if (!host_stack) return function(argument);
  Loan& loan = LoanOf(*host_stack);
  arch::StackExtent stack = GuestStack(ThisGuestThread());
  std::byte* const top = FreeBelow(loan.to_host.link.frame);
  // The host call came from elsewhere, such as a stack of the host's making.
  if (std::less()(top, stack.guard) || std::less()(stack.top, top)) {
    return function(argument);
  }
  stack.top = top;
  MakeVisit(loan.to_guest, stack, function, argument);
  if (stack.parent) NoteGrowthBelow(loan.to_host.link.frame);
}

}  // namespace internal

std::int32_t TryCallOnHostStack(void (*function)(void*),
                                void* argument) noexcept {
  return internal::CallOnHost(function, argument);
}

void SetHostStackSize(std::size_t size) noexcept {
  internal::host_stack_size = size;
}

std::span<std::byte> RunningStack() noexcept {
  const internal::Record* const fiber = internal::RunningFiber();
  if (!fiber) return {};
  if (const auto* const host_stack = internal::HostStackInUse(*fiber)) {
    return {host_stack->limit, host_stack->top};
  }
  const arch::StackExtent stack = GuestStack(internal::ThisGuestThread());
  return {stack.guard, stack.top};
}

}  // namespace weft::guest
