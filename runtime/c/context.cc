// The C interface to contexts, written once for both of their kinds.

#include <cstdint>
#include <new>
#include <utility>

#include "runtime/c/status.h"
#include "runtime/context/library_switch.h"
#include "weft/arch/arch.h"
#include "weft/internal/context_record.h"
#include "weft/internal/fatal.h"
#include "weft/internal/stack_object.h"
#include "weft/internal/switch.h"
#include "weft/internal/thread_state.h"
#include "weft/weft.h"

namespace weft::internal {
namespace {

template <arch::Fp kMode, typename ContextType, typename TransferType>
struct ContextKind {
  using Context = ContextType;
  using Transfer = TransferType;
  using Function = Context (*)(Transfer, void*);
  using OnTopFunction = Transfer (*)(Transfer);
  static constexpr arch::Fp kFp = kMode;

  static Transfer Typed(weft_transfer transfer) {
    return {transfer.data, static_cast<Context>(transfer.from)};
  }
};

using Kept = ContextKind<arch::Fp::kKept, weft_context, weft_transfer>;
using Shared = ContextKind<arch::Fp::kShared, weft_shared_fp_context,
                           weft_shared_fp_transfer>;

template <typename Kind>
struct Body {
  typename Kind::Function function;
  void* argument;
};

// What ThreadState::on_top points to during a switch on top.
struct OnTopRequest {
  weft_transfer (*call)(const OnTopRequest& request, void* from);
  void (*function)();
  void* data;
};

WEFT_ALWAYS_INLINE void RequireContext(const void* to) {
  if (!to) [[unlikely]] {
    Die("a switch or an exit was given a null context");
  }
}

template <typename Kind>
void Start(void* data, void* from, void* argument) noexcept {
  auto& stack = *static_cast<StackRecord*>(argument);
  const auto& body = *std::launder(BodyOn<Body<Kind>>(stack));
  void* next = body.function(Kind::Typed(weft_inline_finish({data, from})),
                             body.argument);
  if (!next) Die("a context's function returned a null context");
  LeaveEntry<Kind::kFp>(Thread(), stack, next, nullptr);
}

template <typename Kind>
WEFT_ALWAYS_INLINE weft_status CreateContext(weft_stack* stack,
                                             typename Kind::Function function,
                                             void* argument,
                                             typename Kind::Context* context) {
  constexpr auto kSize = sizeof(Body<Kind>);
  constexpr auto kAlignment = alignof(Body<Kind>);
  if (!function || !context) return WEFT_ERROR_NULL;
  if (const weft_status status = CheckReusable(stack, kSize, kAlignment))
    return status;
  StackRecord& record = PrepareStack(FromC(stack), kSize, kAlignment);
  const auto below = BelowObject(record, kSize, kAlignment);
  *context = static_cast<typename Kind::Context>(PrimeContext<Kind::kFp>(
      record, Start<Kind>, ::new (below.top) Body<Kind>{function, argument},
      nullptr));
  return WEFT_OK;
}

template <typename Kind>
WEFT_ALWAYS_INLINE typename Kind::Transfer SwitchWhole(void* to, void* data) {
  RequireContext(to);
  return Kind::Typed(weft_inline_finish(Switch<Kind::kFp>(Thread(), to, data)));
}

template <typename Kind>
WEFT_ALWAYS_INLINE typename Kind::Transfer SwitchOnTop(
    void* to, void* data, typename Kind::OnTopFunction function) {
  const auto call = [](const OnTopRequest& request, void* from) {
    const auto result = reinterpret_cast<typename Kind::OnTopFunction>(
        request.function)(Kind::Typed({request.data, from}));
    return weft_transfer{result.data, result.from};
  };
  if (!function) Die("a switch on top was given a null function");
  const OnTopRequest request = {call, reinterpret_cast<void (*)()>(function),
                                data};
  Thread().on_top = &request;
  return SwitchWhole<Kind>(to, reinterpret_cast<void*>(WEFT_MAYBE_ON_TOP));
}

template <typename Kind>
[[noreturn]] WEFT_ALWAYS_INLINE void ExitContext(void* to, void* data) {
  RequireContext(to);
  Leave<Kind::kFp>(Thread(), to, data);
}

}  // namespace
}  // namespace weft::internal

namespace internal = weft::internal;
using internal::Kept;
using internal::Shared;

#undef weft_context_switch
#undef weft_shared_fp_context_switch

#if WEFT_C_SWITCHES_INLINE
int weft_may_switch_inline() { return !NeedsSlowPath(internal::Thread()); }
#endif

// Inlined, GCC passes the result through memory, which stalls the processor.
WEFT_NOINLINE weft_transfer weft_context_finish_switch(weft_transfer transfer) {
  const auto* request = static_cast<const internal::OnTopRequest*>(
      std::exchange(internal::Thread().on_top, nullptr));
  return request ? request->call(*request, transfer.from) : transfer;
}

weft_status weft_context_create(weft_stack* stack,
                                weft_context_function function, void* argument,
                                weft_context* context) {
  return internal::CreateContext<Kept>(stack, function, argument, context);
}

// GCC would lose the tail call if this were one more inlined function deep.
weft_transfer weft_context_begin_switch(weft_context to, void* data) {
  internal::RequireContext(to);
  internal::ThreadState& thread = internal::Thread();
  return TailSwitch(thread, &thread.discarded_frame, to, data);
}

weft_transfer weft_context_switch(weft_context to, void* data) {
  return internal::SwitchWhole<Kept>(to, data);
}

weft_transfer weft_context_switch_on_top(weft_context to, void* data,
                                         weft_on_top_function function) {
  return internal::SwitchOnTop<Kept>(to, data, function);
}

void weft_context_exit(weft_context to, void* data) {
  internal::ExitContext<Kept>(to, data);
}

weft_status weft_shared_fp_context_create(
    weft_stack* stack, weft_shared_fp_context_function function, void* argument,
    weft_shared_fp_context* context) {
  return internal::CreateContext<Shared>(stack, function, argument, context);
}

weft_shared_fp_transfer weft_shared_fp_context_begin_switch(
    weft_shared_fp_context to, void* data) {
  internal::RequireContext(to);
  internal::ThreadState& thread = internal::Thread();
  return TailSwitchSharingFp(thread, &thread.discarded_frame, to, data);
}

weft_shared_fp_transfer weft_shared_fp_context_finish_switch(
    weft_shared_fp_transfer transfer) {
  return Shared::Typed(
      weft_context_finish_switch({transfer.data, transfer.from}));
}

weft_shared_fp_transfer weft_shared_fp_context_switch(weft_shared_fp_context to,
                                                      void* data) {
  return internal::SwitchWhole<Shared>(to, data);
}

weft_shared_fp_transfer weft_shared_fp_context_switch_on_top(
    weft_shared_fp_context to, void* data,
    weft_shared_fp_on_top_function function) {
  return internal::SwitchOnTop<Shared>(to, data, function);
}

void weft_shared_fp_context_exit(weft_shared_fp_context to, void* data) {
  internal::ExitContext<Shared>(to, data);
}
