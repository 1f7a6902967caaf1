// Weft's guarded, pooled stacks for Boost.Context, Coroutine2 and asio::spawn.
//
//   boost::context::fiber f(std::allocator_arg, weft::StackAllocator(), body);
//   Coroutine::pull_type source(weft::StackAllocator(64 << 10), body);

#ifndef WEFT_BOOST_CONTEXT_H_
#define WEFT_BOOST_CONTEXT_H_

#include <boost/context/stack_context.hpp>
#include <cstddef>
#include <new>
#include <span>
#include <utility>

#include "weft/stack.h"

namespace weft {

// Meets Boost.Context's requirements of a stack allocator. Any thread may use
// it, and a stack may be returned on another.
class StackAllocator {
 public:
  // `size` is rounded up as for a Stack.
  explicit StackAllocator(std::size_t size = Stack::kDefaultSize) noexcept
      : size_(size) {}

  // NOLINTBEGIN(readability-identifier-naming): Boost seeks these names.

  // Throws std::system_error rather than give a stack without a guard.
  boost::context::stack_context allocate() const {
    internal::WatchForOverflow();
    // No switch of Weft's own may ever do this for the thread.
    [[maybe_unused]] static thread_local const bool is_prepared =
        (internal::PrepareThreadForOverflow(), true);

    Stack stack(size_);
    const std::span<std::byte> memory = stack.memory();
    boost::context::stack_context context;
    context.size = memory.size() - kOwnerBytes;
    context.sp = ::new (memory.data() + context.size) Stack(std::move(stack));
    return context;
  }

  void deallocate(const boost::context::stack_context& context) const noexcept {
    const Stack released(std::move(*static_cast<Stack*>(context.sp)));
  }

  // NOLINTEND(readability-identifier-naming)

 private:
  // The Stack lies just above what Boost gets, which stays aligned.
  static constexpr std::size_t kOwnerBytes = 16;

  std::size_t size_;
};

}  // namespace weft

#endif  // WEFT_BOOST_CONTEXT_H_
