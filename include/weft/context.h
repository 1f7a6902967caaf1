// Symmetric, one-shot contexts: the raw switch.
//
//   weft::Stack stack(64 << 10);
//   weft::Context c(stack, [](weft::Transfer from) {
//     from = std::move(from.context).Switch(from.data);
//     return std::move(from.context);  // Where to go when the body ends.
//   });
//   weft::Transfer t = std::move(c).Switch(nullptr);
//
// A Context is the right to resume one suspended computation, on any thread.
// Switching uses it up, and hands the target a new one for the caller. Dropping
// one runs nothing: locals on its stack are never destroyed, and its body is
// destroyed when the Stack is destroyed or used again.

#ifndef WEFT_CONTEXT_H_
#define WEFT_CONTEXT_H_

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

#include "weft/arch/arch.h"
#include "weft/internal/context_record.h"
#include "weft/internal/fatal.h"
#include "weft/internal/outcome.h"
#include "weft/internal/stack_object.h"
#include "weft/internal/switch.h"
#include "weft/stack.h"

namespace weft {

template <arch::Fp kFp>
class BasicContext;

template <arch::Fp kFp>
struct BasicTransfer {
  BasicContext<kFp> context;  // Who switched here; empty if its body ended.
  void* data;
};

// Each context has its own rounding mode and other floating-point control,
// starting with that of its creator.
using Context = BasicContext<arch::Fp::kKept>;
using Transfer = BasicTransfer<arch::Fp::kKept>;

// Faster, but a change of floating-point control stays with the thread.
using SharedFpContext = BasicContext<arch::Fp::kShared>;
using SharedFpTransfer = BasicTransfer<arch::Fp::kShared>;

template <arch::Fp kFp>
class BasicContext {
 public:
  using Transfer = BasicTransfer<kFp>;

  BasicContext() = default;

  // A context that runs `body` on `stack` when first switched to. The stack
  // must outlive that. An exception that leaves the body ends the process.
  template <typename Body>
    requires std::is_invocable_r_v<BasicContext, std::decay_t<Body>&, Transfer>
  WEFT_ALWAYS_INLINE BasicContext(Stack& stack, Body&& body)
      : frame_(Create(stack, std::forward<Body>(body))) {}

  BasicContext(BasicContext&& other) noexcept
      : frame_(std::exchange(other.frame_, nullptr)) {}
  BasicContext& operator=(BasicContext&& other) noexcept {
    frame_ = std::exchange(other.frame_, nullptr);
    return *this;
  }

  explicit operator bool() const noexcept { return frame_ != nullptr; }

  // The saved stack pointer. A collector scans from here to the stack's top.
  const void* stack_pointer() const noexcept { return frame_; }

  // Suspends the caller and resumes this context with `data`.
  WEFT_ALWAYS_INLINE Transfer Switch(void* data = nullptr) && {
    void* target = Take();
    return Arrive(internal::Switch<kFp>(internal::Thread(), target, data));
  }

  // As Switch, but first calls `function(Transfer)` on this context's stack.
  // The Transfer or Context that it returns, or the exception that it throws,
  // comes out of the Switch in which this context waits.
  template <std::invocable<Transfer> Function>
  Transfer SwitchOnTop(Function function, void* data = nullptr) && {
    const OnTop request = {CallOnTop<Function>, std::addressof(function), data};
    internal::Thread().on_top = &request;
    return std::move(*this).Switch(reinterpret_cast<void*>(kMaybeOnTop));
  }

 private:
  struct OnTop {
    arch::Transfer (*call)(const OnTop& request, void* from);
    void* function;
    void* data;
  };

  // Data with this value makes the target look for a request, so that ordinary
  // switches pay one comparison. As a user's data it is slower, but arrives.
  static constexpr std::uintptr_t kMaybeOnTop = 0x7e57'0a7d;

  explicit BasicContext(void* frame) noexcept : frame_(frame) {}

  template <typename Body>
  WEFT_ALWAYS_INLINE static void* Create(Stack& stack, Body&& body) {
    using Stored = std::decay_t<Body>;
    internal::StackRecord& record = internal::PrepareStack(
        internal::RecordOf(stack), sizeof(Stored), alignof(Stored));
    const arch::StackExtent below =
        internal::MakeRoomForObject(record, sizeof(Stored), alignof(Stored));
    return internal::PrimeContext<kFp>(
        record, Start<Stored>,
        ::new (static_cast<void*>(below.top)) Stored(std::forward<Body>(body)),
        std::is_trivially_destructible_v<Stored> ? nullptr : Destroy<Stored>);
  }

  WEFT_ALWAYS_INLINE void* Take() noexcept {
    if (!frame_) [[unlikely]] {
      internal::Die("switch to an empty Context: it was used or has ended");
    }
    return std::exchange(frame_, nullptr);
  }

  WEFT_ALWAYS_INLINE static Transfer Arrive(arch::Transfer transfer) {
    if (reinterpret_cast<std::uintptr_t>(transfer.data) == kMaybeOnTop)
        [[unlikely]] {
      transfer = RunOnTop(transfer);
    }
    return {BasicContext(transfer.from), transfer.data};
  }

  WEFT_NOINLINE WEFT_COLD static arch::Transfer RunOnTop(
      arch::Transfer transfer) {
    const auto* request = static_cast<const OnTop*>(
        std::exchange(internal::Thread().on_top, nullptr));
    return request ? request->call(*request, transfer.from) : transfer;
  }

  template <typename Function>
  static arch::Transfer CallOnTop(const OnTop& request, void* from) {
    // The function may resume `from`, on whose stack the request lives.
    Function function = std::move(*static_cast<Function*>(request.function));
    void* data = request.data;
    auto result = std::invoke(function, Transfer{BasicContext(from), data});
    if constexpr (std::is_same_v<decltype(result), BasicContext>) {
      return {data, result.frame_};
    } else {
      return {result.data, result.context.frame_};
    }
  }

  template <typename Body>
  static void Destroy(void* body) noexcept {
    std::destroy_at(static_cast<Body*>(body));
  }

  template <typename Body>
  static void Start(void* data, void* from, void* argument) noexcept {
    auto& stack = *static_cast<internal::StackRecord*>(argument);
    Body* body = std::launder(internal::BodyOn<Body>(stack));
    // Taken before the body is destroyed, whose destructor may switch too.
    void* next = BasicContext(std::invoke(*body, Arrive({data, from}))).Take();
    if constexpr (!std::is_trivially_destructible_v<Body>) {
      internal::ForgetBody(stack);
      std::destroy_at(body);
    }
    internal::LeaveEntry<kFp>(internal::Thread(), stack, next, nullptr);
  }

  void* frame_ = nullptr;
};

// Calls `function` on `stack`, and returns its result or rethrows.
template <std::invocable Function>
std::invoke_result_t<Function> CallOnStack(Stack& stack, Function&& function) {
  internal::Outcome<std::invoke_result_t<Function>> outcome;
  internal::CallOnStackRecord(internal::RecordOf(stack), [&] {
    outcome.Capture(std::forward<Function>(function));
  });
  return outcome.Take();
}

}  // namespace weft

#endif  // WEFT_CONTEXT_H_
