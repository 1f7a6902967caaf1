// Asymmetric, nestable fibers.
//
//   weft::Fiber f([] { weft::this_fiber::Suspend(); }, {.name = "loader"});
//   while (!f.done()) f.Resume();
//
// Any thread may resume a fiber, one at a time. Exception state belongs to the
// fiber. Misuse stops the process with a message that names the fiber.

#ifndef WEFT_FIBER_H_
#define WEFT_FIBER_H_

#include <concepts>
#include <cstddef>
#include <functional>
#include <span>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <utility>

#include "weft/arch/arch.h"
#include "weft/internal/fiber_life.h"    // IWYU pragma: export
#include "weft/internal/fiber_record.h"  // IWYU pragma: export
#include "weft/internal/fiber_switch.h"
#include "weft/stack.h"
#include "weft/stack_bounds.h"  // IWYU pragma: export

namespace weft {
namespace internal {

// Takes up to kHibernationBatch fibers, and gives the first error. Does nothing
// to one that is done or hibernated, and stops the process if one is running.
inline constexpr std::size_t kHibernationBatch = 32;
WEFT_API std::error_code Hibernate(
    std::span<FiberRecord* const> fibers) noexcept;

inline std::error_code Hibernate(FiberRecord& fiber) noexcept {
  FiberRecord* const only[] = {&fiber};
  return Hibernate(only);
}

// Hibernate for a range of any length. `record_of` may give null.
template <typename Range, typename RecordOf>
std::error_code HibernateAll(Range&& range, RecordOf record_of) {
  FiberRecord* batch[kHibernationBatch];
  std::size_t count = 0;
  std::error_code first_error;
  const auto flush = [&] {
    const std::error_code error = Hibernate({batch, std::exchange(count, 0)});
    if (!first_error) first_error = error;
  };
  for (auto&& element : range) {
    if (FiberRecord* fiber = record_of(element)) batch[count++] = fiber;
    if (count == kHibernationBatch) flush();
  }
  flush();
  return first_error;
}

WEFT_API std::size_t HighWater(FiberRecord& fiber) noexcept;

}  // namespace internal

template <typename Function>
concept FiberBody = std::invocable<std::decay_t<Function>&>;

// Use it as Fiber or SharedFpFiber, below.
template <arch::Fp kFp>
class BasicFiber {
 public:
  using Options = FiberOptions;
  using State = FiberState;

  // No fiber. It counts as done.
  BasicFiber() = default;

  // A fiber that runs `body` when first resumed. Throws std::system_error.
  template <FiberBody Function>
  explicit BasicFiber(Function&& body, const Options& options = {})
      : fiber_(internal::MakeFiber<Body<Function>, kFp>(
            internal::FiberKind::kPlain, std::forward<Function>(body),
            options)) {}

  // The same on a stack that stays the caller's and must outlive the fiber.
  template <FiberBody Function>
  BasicFiber(Stack& stack, Function&& body, std::string_view name = {}) {
    std::error_code error;
    *this = TryCreate(stack, std::forward<Function>(body), name, error);
    if (error) internal::RaiseAbout(name, error);
  }

  // The same on a stack that the fiber takes over.
  template <FiberBody Function>
  BasicFiber(Stack&& stack, Function&& body, std::string_view name = {})
      : BasicFiber(stack, std::forward<Function>(body), name) {
    internal::TakeRecord(std::move(stack));
    fiber_->owns_stack = true;
  }

  // As the constructors, but a failure sets `error` and gives no fiber.
  template <FiberBody Function>
  static BasicFiber TryCreate(Function&& body, const Options& options,
                              std::error_code& error) {
    error.clear();
    return BasicFiber(internal::TryMakeFiber<Body<Function>, kFp>(
        internal::FiberKind::kPlain, std::forward<Function>(body), options,
        error));
  }
  template <FiberBody Function>
  static BasicFiber TryCreate(Stack& stack, Function&& body,
                              std::string_view name, std::error_code& error) {
    if (!stack) internal::Die("an empty Stack cannot be run on");
    error.clear();
    return BasicFiber(internal::TryMakeFiber<Body<Function>, kFp>(
        internal::FiberKind::kPlain, std::forward<Function>(body),
        {.name = name}, error, internal::RecordOf(stack)));
  }

  // Destroying a suspended fiber, or assigning to one, unwinds it: each of its
  // suspensions throws FiberUnwind until the body has ended.
  BasicFiber(BasicFiber&&) noexcept = default;
  BasicFiber& operator=(BasicFiber&&) noexcept = default;

  // Runs the fiber until it suspends or ends. Rethrows what leaves the body.
  WEFT_ALWAYS_INLINE void Resume() {
    internal::Resume<kFp>(internal::Require(fiber_), nullptr);
  }

  // Ends the fiber as destruction does, and gives it a new body on the same
  // stack. Throws std::system_error if the body does not fit there.
  template <FiberBody Function>
  void Reset(Function&& body) {
    internal::FiberRecord& fiber = internal::Require(fiber_);
    if (!done() && !internal::EndFiber(fiber)) return;
    internal::ErrorSlot error;
    if (!internal::SetBody<Body<Function>, kFp>(
            fiber, internal::StartingFpControl<kFp>(), *error,
            std::forward<Function>(body))) {
      internal::RaiseAbout(name(), *error);
    }
  }

  // Moves the live bytes of a fiber that is not running to the heap, and frees
  // its pages until it is resumed or ended. An access to its locals or captures
  // meanwhile faults. Throws std::system_error, leaving the fiber as it was.
  void Hibernate() {
    if (const auto error = TryHibernate()) internal::RaiseAbout(name(), error);
  }
  [[nodiscard]] std::error_code TryHibernate() noexcept {
    return internal::Hibernate(internal::Require(fiber_));
  }

  // TryHibernate for a range of fibers, which is quicker than one by one. One
  // that fails stays as it was, and the first error is the result.
  template <typename Range>
  [[nodiscard]] static std::error_code TryHibernateAll(Range&& fibers) {
    return internal::HibernateAll(
        fibers, [](BasicFiber& fiber) { return fiber.fiber_.get(); });
  }

  // Wipes the stack, so that StackHighWater is right to a page. Call it before
  // the first Resume, or before the first one after a Reset.
  void MeasureStack() noexcept {
    internal::MeasureStack(internal::Require(fiber_));
  }

  // How many bytes of its stack the fiber has used. Without MeasureStack, on a
  // stack that was used before, that is an upper bound, and the first such
  // result is reported on standard error.
  std::size_t StackHighWater() const noexcept {
    return internal::HighWater(internal::Require(fiber_));
  }

  explicit operator bool() const noexcept { return fiber_ != nullptr; }
  bool done() const noexcept { return internal::IsDone(fiber_); }
  State state() const noexcept {
    return fiber_ ? internal::StateOf(*fiber_) : State::kDone;
  }
  std::string_view name() const noexcept {
    return fiber_ ? fiber_->name.view() : std::string_view();
  }
  std::span<const std::byte> stack() const noexcept {
    if (!fiber_) return {};
    return {internal::StackOf(*fiber_).limit, internal::StackOf(*fiber_).top};
  }

 private:
  template <typename Function>
  struct Stored {
    void operator()(internal::FiberRecord&, void*) { std::invoke(function); }
    Function function;
  };
  template <typename Function>
  using Body = Stored<std::decay_t<Function>>;

  explicit BasicFiber(internal::FiberPtr fiber) noexcept
      : fiber_(std::move(fiber)) {}

  internal::FiberPtr fiber_;
};

// Each fiber has its own rounding mode and other floating-point control,
// starting with that of its creator.
using Fiber = BasicFiber<arch::Fp::kKept>;

// Faster, but a change of floating-point control stays with the thread.
using SharedFpFiber = BasicFiber<arch::Fp::kShared>;

// What unwinds a fiber that is being destroyed. It is no std::exception.
struct WEFT_API FiberUnwind{};

// These mean the innermost Fiber around the caller, looking past generators.
namespace this_fiber {

// Returns to the resumer, from any depth of calls.
WEFT_ALWAYS_INLINE void Suspend() {
  internal::UnwindIfAsked(internal::SwitchOutOfThisFiber());
}

// As Suspend, but gives false instead of unwinding when the fiber is being
// destroyed. For destructors, noexcept functions and -fno-exceptions.
[[nodiscard]] WEFT_ALWAYS_INLINE bool TrySuspend() noexcept {
  return !internal::IsErrorWord(internal::SwitchOutOfThisFiber());
}

// Whether there is such a fiber, or a scheduler's task.
WEFT_API bool Exists() noexcept;

// Empty outside a fiber.
WEFT_API std::string_view Name() noexcept;

}  // namespace this_fiber
}  // namespace weft

#endif  // WEFT_FIBER_H_
