// Asymmetric fibers behind one shape, so that each workload is written once.

#ifndef WEFT_TOOLS_BENCHMARKS_FIBERS_H_
#define WEFT_TOOLS_BENCHMARKS_FIBERS_H_

// GCC misjudges Coroutine2's control blocks once they are inlined.
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include <boost/coroutine2/all.hpp>
#include <cstdlib>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string_view>
#include <vector>

#include "tools/benchmarks/switchers.h"
#include "weft/fiber.h"
#include "weft/stack.h"
#include "weft/weft.h"

namespace weft::benchmarks {

// Each calls body(suspend), where suspend() returns to the resumer. C has no
// captures, so the body must outlive the fiber, and a name must end in a NUL.

template <typename FiberType>
class CxxFiber {
 public:
  struct Suspend {
    [[gnu::always_inline]] void operator()() const { this_fiber::Suspend(); }
  };
  using Stack = weft::Stack;

  CxxFiber(const auto& body, const FiberOptions& options)
      : fiber_(Bind(body), options) {}
  CxxFiber(const auto& body, Stack& stack) : fiber_(stack, Bind(body)) {}

  [[gnu::always_inline]] void Resume() { fiber_.Resume(); }
  void Reset(const auto& body) { fiber_.Reset(Bind(body)); }
  void Hibernate() { fiber_.Hibernate(); }
  void MeasureStack() { fiber_.MeasureStack(); }
  auto StackHighWater() const { return fiber_.StackHighWater(); }
  static void HibernateAll(std::span<std::optional<CxxFiber>> all) {
    const auto handle = [](auto& fiber) -> FiberType& { return fiber->fiber_; };
    if (FiberType::TryHibernateAll(all | std::views::transform(handle))) {
      std::abort();
    }
  }
  auto state() const { return fiber_.state(); }
  auto name() const { return fiber_.name(); }
  static auto CurrentName() { return this_fiber::Name(); }

 private:
  static auto Bind(const auto& body) {
    return [body] { body(Suspend()); };
  }

  FiberType fiber_;
};

using WeftFiber = CxxFiber<Fiber>;
using SharedFiber = CxxFiber<SharedFpFiber>;

template <bool kSharesFp>
class BasicCFiber {
 public:
  struct Suspend {
    [[gnu::always_inline]] void operator()() const { weft_fiber_suspend(); }
  };
  using Stack = CStack;

  BasicCFiber(const auto& body, const FiberOptions& options) {
    weft_fiber_options converted = {};
    converted.stack_size = options.stack_size;
    converted.name = options.name.data();
    Create(body, converted);
  }
  BasicCFiber(const auto& body, Stack& stack) {
    weft_fiber_options options = {};
    options.stack = stack.get();
    Create(body, options);
  }

  weft_fiber* get() const { return fiber_.get(); }

  [[gnu::always_inline]] void Resume() { weft_fiber_resume(fiber_.get()); }
  template <typename Body>
  void Reset(const Body& body) {
    Check(weft_fiber_reset(fiber_.get(), Run<Body>, const_cast<Body*>(&body)));
  }
  void Hibernate() { Check(weft_fiber_hibernate(fiber_.get())); }
  static void HibernateAll(std::span<std::optional<BasicCFiber>> all) {
    std::vector<weft_fiber*> handles;
    handles.reserve(all.size());
    for (const auto& fiber : all) handles.push_back(fiber->get());
    Check(weft_fiber_hibernate_all(handles.data(), handles.size()));
  }
  void MeasureStack() { Check(weft_fiber_measure_stack(fiber_.get())); }
  auto StackHighWater() const {
    return weft_fiber_stack_high_water(fiber_.get());
  }
  auto state() const { return weft_fiber_get_state(fiber_.get()); }
  auto name() const { return weft_fiber_name(fiber_.get()); }
  static auto CurrentName() { return weft_fiber_name(weft_fiber_current()); }

 private:
  template <typename Body>
  static void Run(void* body) {
    (*static_cast<const Body*>(body))(Suspend());
  }

  template <typename Body>
  void Create(const Body& body, weft_fiber_options& options) {
    options.shared_fp = kSharesFp;
    weft_fiber* made = nullptr;
    Check(weft_fiber_create(Run<Body>, const_cast<Body*>(&body), &options,
                            &made));
    fiber_.reset(made);
  }

  std::unique_ptr<weft_fiber, Calling<weft_fiber_destroy>> fiber_;
};

using CFiber = BasicCFiber<false>;
using SharedCFiber = BasicCFiber<true>;

// With the default allocator, which gives no guard.
class BoostFiber {
 public:
  BoostFiber(const auto& body, const FiberOptions& options)
      : coroutine_(boost::coroutines2::fixedsize_stack(options.stack_size),
                   [body](Coroutine::pull_type& yield) { body(yield); }) {}

  [[gnu::always_inline]] void Resume() { coroutine_(); }

 private:
  using Coroutine = boost::coroutines2::coroutine<void>;
  Coroutine::push_type coroutine_;
};

}  // namespace weft::benchmarks

#endif  // WEFT_TOOLS_BENCHMARKS_FIBERS_H_
