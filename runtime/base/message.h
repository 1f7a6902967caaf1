#ifndef WEFT_RUNTIME_BASE_MESSAGE_H_
#define WEFT_RUNTIME_BASE_MESSAGE_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace weft::internal {

// One line of a report, built without allocating or locking, so that a signal
// handler may use it. Text past the capacity is dropped.
class Message {
 public:
  Message& Text(std::string_view text) noexcept;
  // A user's text, in quotes and with control characters escaped.
  Message& Quoted(std::string_view text) noexcept;
  // Names a fiber, briefly enough to leave room for the rest of the line.
  Message& FiberName(std::string_view name) noexcept;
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

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BASE_MESSAGE_H_
