#include <string>
#include <system_error>

#include "runtime/base/message.h"
#include "runtime/base/no_destructor.h"
#include "weft/stack.h"

namespace weft {
namespace {

class StackCategory final : public std::error_category {
 public:
  const char* name() const noexcept override { return "weft.stack"; }

  std::string message(int value) const override {
    internal::Message text;
    switch (static_cast<StackError>(value)) {
      case StackError::kZeroSize:
        return "the stack size is zero";
      case StackError::kMemoryTooSmall:
        text.Text("the memory for a stack is null or smaller than ")
            .Number(Stack::kMinimumMemory);
        return std::string(text.Text(" bytes").view());
      case StackError::kNotPooled:
        return "a stack over the caller's own memory cannot hibernate";
      case StackError::kTooLarge:
        text.Text("the stack size is too large: the limit is ")
            .Number(Stack::kMaximumSize);
        return std::string(text.Text(" bytes").view());
      case StackError::kAddressSpace:
        return "out of address space for stacks (see ulimit -v, RLIMIT_AS)";
      case StackError::kMappings:
        return "out of memory mappings for stack guards (see vm.max_map_count)";
      case StackError::kMemory:
        return "out of memory for stacks (see ulimit -d, ulimit -l and the "
               "system's commit limit)";
    }
    return "unknown stack error";
  }

  std::error_condition default_error_condition(
      int value) const noexcept override {
    return static_cast<StackError>(value) < StackError::kTooLarge
               ? std::errc::invalid_argument
               : std::errc::not_enough_memory;
  }
};

}  // namespace

std::error_code make_error_code(StackError error) noexcept {
  static const weft::internal::NoDestructor<StackCategory> category;
  return {static_cast<int>(error), *category};
}

}  // namespace weft
