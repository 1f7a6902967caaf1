#include "runtime/base/message.h"

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iterator>
#include <string_view>

#include "runtime/base/standard_error.h"
#include "weft/internal/fatal.h"

namespace weft::internal {
namespace {

Message& Digits(Message& message, std::uint64_t number, int base) {
  char digits[20];
  return message.Text(
      {digits, std::to_chars(digits, std::end(digits), number, base).ptr});
}

}  // namespace

Message& Message::Text(std::string_view text) noexcept {
  size_ += text.copy(text_ + size_, sizeof text_ - size_);
  return *this;
}

Message& Message::Quoted(std::string_view text) noexcept {
  Text("\"");
  for (const char& character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (code < 0x20 || code == 0x7f) {
      Digits(Text(code < 0x10 ? "\\x0" : "\\x"), code, 16);
    } else {
      Text(code == '"' || code == '\\' ? "\\" : "").Text({&character, 1});
    }
  }
  return Text("\"");
}

Message& Message::FiberName(std::string_view name) noexcept {
  return name.empty() ? Text("an unnamed fiber or context")
                      : Text("fiber ").Quoted(name.substr(0, 80));
}

Message& Message::Number(std::uint64_t number) noexcept {
  return Digits(*this, number, 10);
}

Message& Message::Address(const void* address) noexcept {
  return Digits(Text("0x"), reinterpret_cast<std::uintptr_t>(address), 16);
}

void Message::Print() const noexcept {
  // One write, so that the reports of two threads do not interleave.
  Message line;
  line.Text("weft: ").Text(view().substr(0, sizeof text_ - 7)).Text("\n");
  os::WriteToStandardError(line.view());
}

void Message::Die() const noexcept {
  Print();
  std::abort();
}

void Die(std::string_view text) noexcept { Message().Text(text).Die(); }

}  // namespace weft::internal
