// Raw switches behind one shape, so that each workload is written once.

#ifndef WEFT_TOOLS_BENCHMARKS_SWITCHERS_H_
#define WEFT_TOOLS_BENCHMARKS_SWITCHERS_H_

#include <boost/context/detail/fcontext.hpp>
#include <utility>

#include "weft/context.h"
#include "weft/stack.h"
#include "weft/weft.h"

namespace weft::benchmarks {

// In each: Make<body>(stack) gives a Handle whose first Switch calls
// body(Handle from, void* data), and Switch(handle, data) replaces both its
// arguments with what comes back.

template <typename ContextType>
struct CxxSwitcher {
  using Handle = ContextType;
  template <void (*kBody)(Handle, void*)>
  static Handle Make(Stack& stack) {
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
};

using Kept = CxxSwitcher<Context>;
using Shared = CxxSwitcher<SharedFpContext>;

struct FromC {
  using Handle = weft_context;
  template <void (*kBody)(Handle, void*)>
  static Handle Make(Stack& stack) {
    // Kept for the life of the process, as the memory is never run on again.
    weft_stack* borrowed = nullptr;
    weft_stack_borrow(stack.memory().data(), stack.size(), &borrowed);
    Handle handle = nullptr;
    weft_context_create(
        borrowed,
        [](weft_transfer from, void*) -> Handle {
          kBody(from.from, from.data);
          return nullptr;
        },
        nullptr, &handle);
    return handle;
  }
  [[gnu::always_inline]] static void Switch(Handle& handle, void*& data) {
    const weft_transfer back = weft_context_switch(handle, data);
    handle = back.from;
    data = back.data;
  }
};

// On Weft's stacks too, so that only the switch differs.
struct Boost {
  using Handle = boost::context::detail::fcontext_t;
  template <void (*kBody)(Handle, void*)>
  static Handle Make(Stack& stack) {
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

}  // namespace weft::benchmarks

#endif  // WEFT_TOOLS_BENCHMARKS_SWITCHERS_H_
