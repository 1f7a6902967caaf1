// Reports of misuse, which stop the process in optimized builds too.

#ifndef WEFT_INTERNAL_FATAL_H_
#define WEFT_INTERNAL_FATAL_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "weft/arch/attributes.h"

namespace weft::internal {

// One line of a report, built without allocating or locking, so that a signal
// handler may use it. Text past the capacity is dropped.
class WEFT_API Message {
 public:
  Message& Text(std::string_view text) noexcept;
  // A user's text, in quotes and with control characters escaped.
  Message& Quoted(std::string_view text) noexcept;
  Message& Number(std::uint64_t number) noexcept;
  Message& Address(const void* address) noexcept;

  std::string_view view() const noexcept { return {text_, size_}; }

  // Writes "weft: ", the text and a line end to standard error.
  void Print() const noexcept;
  [[noreturn]] void Die() const noexcept;

 private:
  char text_[512];
  std::size_t size_ = 0;
};

[[noreturn]] WEFT_API __attribute__((cold)) void Die(
    std::string_view text) noexcept;

}  // namespace weft::internal

#endif  // WEFT_INTERNAL_FATAL_H_
