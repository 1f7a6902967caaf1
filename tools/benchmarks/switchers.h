// Raw switches behind one shape, so that each workload is written once.

#ifndef WEFT_TOOLS_BENCHMARKS_SWITCHERS_H_
#define WEFT_TOOLS_BENCHMARKS_SWITCHERS_H_

#include <boost/context/detail/fcontext.hpp>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

#include "weft/context.h"
#include "weft/stack.h"
#include "weft/weft.h"

namespace weft::benchmarks {

inline void Check(weft_status status) {
  if (status == WEFT_OK) return;
  std::fprintf(stderr, "%s\n", weft_status_text(status));
  std::abort();
}

// A deleter.
template <auto kFunction>
struct Calling {
  void operator()(auto* object) const { kFunction(object); }
};

// A Stack, through the C interface.
class CStack {
 public:
  CStack() = default;
  explicit CStack(std::size_t size) {
    weft_stack* made = nullptr;
    Check(weft_stack_create(size, &made));
    stack_.reset(made);
  }
  CStack(void* memory, std::size_t size) {
    weft_stack* made = nullptr;
    Check(weft_stack_borrow(memory, size, &made));
    stack_.reset(made);
  }

  weft_stack* get() const { return stack_.get(); }
  std::span<std::byte> memory() const {
    return {static_cast<std::byte*>(weft_stack_memory(get())),
            weft_stack_size(get())};
  }

 private:
  std::unique_ptr<weft_stack, Calling<weft_stack_destroy>> stack_;
};

// In each: Make<body>(stack) gives a Handle whose first Switch calls
// body(Handle from, void* data), and Switch(handle, data) replaces both its
// arguments with what comes back.

template <typename ContextType>
struct CxxSwitcher {
  using Stack = weft::Stack;
  using Handle = ContextType;
  template <void (*kBody)(Handle, void*)>
  [[gnu::always_inline]] static Handle Make(Stack& stack) {
    return Handle(stack, [](typename Handle::Transfer from) {
      kBody(std::move(from.context), from.data);
      return Handle();
    });
  }
  [[gnu::always_inline]] static void Switch(Handle& handle, void*& data) {
    auto back = std::move(handle).Switch(data);
    handle = std::move(back.context);
    data = back.data;
  }
  static void SwitchOnTop(Handle& handle) {
    handle =
        std::move(handle).SwitchOnTop([](auto from) { return from; }).context;
  }
};

using Kept = CxxSwitcher<Context>;
using Shared = CxxSwitcher<SharedFpContext>;

template <typename Context, typename Transfer, auto kCreate, auto kSwitchOnTop>
struct CSwitcher {
  using Stack = CStack;
  using Handle = Context;
  template <void (*kBody)(Handle, void*)>
  [[gnu::always_inline]] static Handle Make(Stack& stack) {
    Handle handle = nullptr;
    kCreate(
        stack.get(),
        [](Transfer from, void*) -> Handle {
          kBody(from.from, from.data);
          return nullptr;
        },
        nullptr, &handle);
    return handle;
  }
  [[gnu::always_inline]] static void Switch(Handle& handle, void*& data) {
    Transfer back;
    if constexpr (std::is_same_v<Context, weft_context>) {
      back = weft_context_switch(handle, data);
    } else {
      back = weft_shared_fp_context_switch(handle, data);
    }
    handle = back.from;
    data = back.data;
  }
  static void SwitchOnTop(Handle& handle) {
    handle =
        kSwitchOnTop(handle, nullptr, [](Transfer from) { return from; }).from;
  }
};

using FromC = CSwitcher<weft_context, weft_transfer, weft_context_create,
                        weft_context_switch_on_top>;
using SharedFromC = CSwitcher<weft_shared_fp_context, weft_shared_fp_transfer,
                              weft_shared_fp_context_create,
                              weft_shared_fp_context_switch_on_top>;

// On Weft's stacks too, so that only the switch differs.
struct Boost {
  using Stack = weft::Stack;
  using Handle = boost::context::detail::fcontext_t;
  template <void (*kBody)(Handle, void*)>
  [[gnu::always_inline]] static Handle Make(Stack& stack) {
    return boost::context::detail::make_fcontext(
        stack.memory().data() + stack.size(), stack.size(),
        [](boost::context::detail::transfer_t from) {
          kBody(from.fctx, from.data);
        });
  }
  [[gnu::always_inline]] static void Switch(Handle& handle, void*& data) {
    const auto back = boost::context::detail::jump_fcontext(handle, data);
    handle = back.fctx;
    data = back.data;
  }
};

// A body that switches straight back, for ever.
template <typename S>
void Bounce(typename S::Handle from, void* data) {
  // A Context parameter lives in memory, and a raw handle in a register. As a
  // local, both let the CPU run ahead of a stack that is not in the cache.
  for (typename S::Handle peer = std::move(from);;) S::Switch(peer, data);
}

}  // namespace weft::benchmarks

#endif  // WEFT_TOOLS_BENCHMARKS_SWITCHERS_H_
