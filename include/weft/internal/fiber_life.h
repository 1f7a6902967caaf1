// How a fiber is made, started, ended and destroyed. A body here is called with
// its fiber and the word of the first Resume.

#ifndef WEFT_INTERNAL_FIBER_LIFE_H_
#define WEFT_INTERNAL_FIBER_LIFE_H_

#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>

#include "weft/arch/arch.h"
#include "weft/internal/fatal.h"
#include "weft/internal/fiber_record.h"
#include "weft/internal/fiber_switch.h"
#include "weft/internal/outcome.h"
#include "weft/internal/raise.h"
#include "weft/internal/stack_object.h"
#include "weft/stack.h"

namespace weft {

struct FiberOptions {
  std::size_t stack_size = Stack::kDefaultSize;
  std::string_view name = {};  // Copied.
};

namespace internal {

// Gives the fiber, or deletes it, sets `error` and gives null.
WEFT_API FiberRecord* NameFiber(FiberRecord& fiber, std::string_view name,
                                std::error_code& error) noexcept;

WEFT_ALWAYS_INLINE FiberRecord* ConstructFiber(
    StackRecord& stack, FiberKind kind, bool owns_stack, std::string_view name,
    std::error_code& error) noexcept {
  auto* fiber = ::new (stack.client_data) FiberRecord;
  fiber->frame = nullptr;
  fiber->resumer.frame = nullptr;
  fiber->annotation = nullptr;
  fiber->kind = kind;
  fiber->progress = Progress::kDone;
  fiber->fp = arch::Fp::kKept;
  fiber->owns_stack = owns_stack;
  stack.client = &kFiberClient;
  return name.empty() ? fiber : NameFiber(*fiber, name, error);
}

// Each gives a fiber that is done, ready for SetBody, or sets `error` and gives
// null. The second puts it on a stack that stays the caller's.
WEFT_ALWAYS_INLINE FiberRecord* NewFiber(FiberKind kind,
                                         const FiberOptions& options,
                                         std::error_code& error) noexcept {
  StackRecord* stack = AcquireStack(options.stack_size, error);
  return stack ? ConstructFiber(*stack, kind, true, options.name, error)
               : nullptr;
}
WEFT_API FiberRecord* NewFiberOn(StackRecord& stack, FiberKind kind,
                                 std::string_view name,
                                 std::error_code& error) noexcept;

// Makes the fiber done, unwinding it if it is suspended. One that is running
// stops the process, unless that is exiting: then this gives false.
WEFT_API bool EndFiber(FiberRecord& fiber) noexcept;
// Makes a fiber that is awake done, without unwinding its frames.
void AbandonFiber(FiberRecord& fiber) noexcept;

inline void DeleteFiber(FiberRecord* fiber) noexcept {
  if (fiber->progress != Progress::kDone) [[unlikely]] {
    if (!EndFiber(*fiber)) return;
  }
  Retire(fiber->annotation);
  StackRecord& stack = StackOf(*fiber);
  const bool owns_stack = fiber->owns_stack;
  stack.client = nullptr;
  std::destroy_at(fiber);
  if (owns_stack) [[likely]] {
    ReleaseStack(&stack);
  }
}

WEFT_API void DestroyLocals(FiberRecord& fiber) noexcept;

// Keeps the exception that left the body of `fiber`, for its resumer.
WEFT_API WEFT_COLD void KeepException(FiberRecord& fiber) noexcept;

struct FiberDeleter {
  void operator()(FiberRecord* fiber) const noexcept { DeleteFiber(fiber); }
};
using FiberPtr = std::unique_ptr<FiberRecord, FiberDeleter>;

// How every fiber ends, whether its body returned, threw or was abandoned.
template <typename Destroy>
WEFT_ALWAYS_INLINE void MarkDone(FiberRecord& fiber,
                                 Destroy destroy_body) noexcept {
  // A fiber may be abandoned while one of these destructors is suspended.
  if (std::exchange(fiber.progress, Progress::kEnding) != Progress::kEnding) {
    destroy_body(StackOf(fiber));
  }
  if (fiber.locals) [[unlikely]] {
    DestroyLocals(fiber);
  }
  fiber.progress = Progress::kDone;
}

// Stops the process: `fiber` has ended, but is not the thread's running fiber.
[[noreturn]] WEFT_API WEFT_COLD void DieOfMisplacedEnd(
    const FiberRecord& fiber) noexcept;

// Gives the frame of the resumer of `fiber`, which is done and must leave to
// it.
WEFT_ALWAYS_INLINE void* ExitForGood(FiberRecord& fiber) noexcept {
  FiberRecord*& running = RunningSlot();
  if (running != &fiber) [[unlikely]] {
    DieOfMisplacedEnd(fiber);
  }
  return Exit(running, fiber);
}

template <typename Body>
void DestroyBody(StackRecord& stack) noexcept {
  std::destroy_at(std::launder(BodyOn<Body>(stack)));
}

// Opaque, or GCC calls a clone of it. That call would never return, and leave
// the return predictor out of step.
template <typename Body, arch::Fp kFp>
WEFT_OPAQUE void StartFiber(void* word, void* /*from*/,
                            void* argument) noexcept {
  auto& fiber = *static_cast<FiberRecord*>(argument);
#ifdef __cpp_exceptions
  fiber.progress = Progress::kStarted;
#else
  fiber.progress = Progress::kStartedWithoutExceptions;
#endif
  bool failed = false;
  if (!IsErrorWord(word)) [[likely]] {
    Body& body = *std::launder(BodyOn<Body>(StackOf(fiber)));
    failed = !CallCatching([&]() WEFT_INLINE_LAMBDA { body(fiber, word); },
                           [&] { KeepException(fiber); });
  }
  MarkDone(fiber, [](StackRecord& stack) { DestroyBody<Body>(stack); });
  void* resumer = ExitForGood(fiber);
  LeaveEntry<kFp>(Thread(), StackOf(fiber), resumer,
                  reinterpret_cast<void*>(failed ? kErrorWord : 0));
}

// Gives a fiber that is done the body Body{arguments...}. If it does not fit,
// sets `error` and leaves the fiber done.
template <typename Body, arch::Fp kFp = arch::Fp::kKept, typename FpChoice,
          typename... Arguments>
WEFT_ALWAYS_INLINE bool SetBody(FiberRecord& fiber, FpChoice fp,
                                std::error_code& error,
                                Arguments&&... arguments) {
  StackRecord& stack = StackOf(fiber);
  if (!FitsOnStack(stack, sizeof(Body), alignof(Body))) [[unlikely]] {
    error = std::make_error_code(std::errc::argument_list_too_long);
    return false;
  }
  ::new (static_cast<void*>(
      MakeRoomForObject(stack, sizeof(Body), alignof(Body)).top))
      Body{std::forward<Arguments>(arguments)...};
  Retire(fiber.annotation);
  const Primed primed =
      Prime(Thread(), BelowObject(stack, sizeof(Body), alignof(Body)),
            StartFiber<Body, kFp>, &fiber, fp, &fiber.resumer, stack.top);
  fiber.annotation = primed.annotation;
  fiber.destroy_body = DestroyBody<Body>;
  fiber.innermost = &fiber;
  fiber.progress = Progress::kFresh;
  fiber.fp = kFp;
  fiber.frame = primed.frame;
  return true;
}

// Stops the process unless the fiber is fresh.
WEFT_API void MeasureStack(FiberRecord& fiber) noexcept;

// A new fiber on `stack`, or on one of its own if that is null. A failure sets
// `error` and gives null.
template <typename Body, arch::Fp kFp = arch::Fp::kKept, typename Function>
WEFT_ALWAYS_INLINE FiberPtr TryMakeFiber(FiberKind kind, Function&& function,
                                         const FiberOptions& options,
                                         std::error_code& error,
                                         StackRecord* stack = nullptr) {
  FiberPtr fiber(stack ? NewFiberOn(*stack, kind, options.name, error)
                       : NewFiber(kind, options, error));
  if (fiber && !SetBody<Body, kFp>(*fiber, StartingFpControl<kFp>(), error,
                                   std::forward<Function>(function))) {
    fiber.reset();
  }
  if (kind != FiberKind::kCoroutine &&
      measuring.load(std::memory_order_relaxed) && fiber) [[unlikely]] {
    MeasureStack(*fiber);
  }
  return fiber;
}

[[noreturn]] WEFT_API WEFT_COLD void RaiseAbout(std::string_view name,
                                                std::error_code error);

template <typename Body, arch::Fp kFp = arch::Fp::kKept, typename Function>
WEFT_ALWAYS_INLINE FiberPtr MakeFiber(FiberKind kind, Function&& function,
                                      const FiberOptions& options) {
  ErrorSlot error;
  FiberPtr fiber = TryMakeFiber<Body, kFp>(
      kind, std::forward<Function>(function), options, *error);
  if (!fiber) RaiseAbout(options.name, *error);
  return fiber;
}

// The fiber of a handle that the user may have moved from.
WEFT_ALWAYS_INLINE FiberRecord& Require(const FiberPtr& fiber) noexcept {
  if (!fiber) [[unlikely]] {
    Die("use of a fiber that is empty or was moved from");
  }
  return *fiber;
}

inline bool IsDone(const FiberPtr& fiber) noexcept {
  return !fiber || fiber->progress == Progress::kDone;
}

}  // namespace internal
}  // namespace weft

#endif  // WEFT_INTERNAL_FIBER_LIFE_H_
