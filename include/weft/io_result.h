// The value of a call that the system can refuse, or the reason why it did.
//
//   weft::IoResult<std::size_t> count = socket.Read(buffer, 5s);
//   if (!count) return count.error();
//   Use(buffer.first(*count));
//
// It is used like std::expected<T, std::error_code>.

#ifndef WEFT_IO_RESULT_H_
#define WEFT_IO_RESULT_H_

#include <concepts>
#include <cstddef>
#include <optional>
#include <system_error>
#include <utility>

#include "weft/internal/fatal.h"
#include "weft/internal/raise.h"

namespace weft {

template <typename T = void>
class IoResult;

template <>
class IoResult<void> {
 public:
  using value_type = void;
  using error_type = std::error_code;

  IoResult() noexcept = default;
  // An empty code is a success.
  // NOLINTNEXTLINE(google-explicit-constructor)
  IoResult(std::error_code error) noexcept {
    if (error) error_ = error;
  }

  bool has_value() const noexcept { return !error_; }
  explicit operator bool() const noexcept { return has_value(); }
  // Empty after a success.
  std::error_code error() const noexcept {
    return error_ ? *error_ : std::error_code();
  }
  // Throws std::system_error after a failure.
  void value() const {
    if (error_) internal::Raise(*error_, "weft::IoResult");
  }

 private:
  // Optional, because even an empty code costs a call into the C++ library.
  std::optional<std::error_code> error_;
};

template <typename T>
class IoResult {
 public:
  using value_type = T;
  using error_type = std::error_code;

  // NOLINTBEGIN(google-explicit-constructor): as for std::expected.
  IoResult(T value) : value_(std::move(value)) {}
  IoResult(std::error_code error) noexcept : status_(error) {
    if (!error) internal::Die("an IoResult needs a value or an error");
  }
  // NOLINTEND(google-explicit-constructor)
  // A transfer that ended with `error`, which may be empty.
  IoResult(std::size_t transferred, std::error_code error) noexcept
    requires std::same_as<T, std::size_t>
      : value_(transferred), status_(error) {}

  bool has_value() const noexcept { return status_.has_value(); }
  explicit operator bool() const noexcept { return has_value(); }
  // Empty after a success.
  std::error_code error() const noexcept { return status_.error(); }

  // These throw std::system_error after a failure.
  T& value() & { return status_.value(), **this; }
  const T& value() const& { return status_.value(), **this; }
  T&& value() && { return std::move(value()); }

  // These stop the process after a failure.
  T& operator*() & noexcept { return Checked(*this); }
  const T& operator*() const& noexcept { return Checked(*this); }
  T&& operator*() && noexcept { return std::move(Checked(*this)); }
  T* operator->() noexcept { return &Checked(*this); }
  const T* operator->() const noexcept { return &Checked(*this); }

  T value_or(T other) const& { return has_value() ? **this : other; }
  T value_or(T other) && { return std::move(has_value() ? **this : other); }

  // How many bytes were moved, even if the call then failed.
  std::size_t transferred() const noexcept
    requires std::same_as<T, std::size_t>
  {
    return value_.value_or(0);
  }

  friend bool operator==(const IoResult& result, const T& value)
    requires std::equality_comparable<T>
  {
    return result.has_value() && *result == value;
  }

 private:
  template <typename Self>
  static auto& Checked(Self& self) noexcept {
    if (!self.status_ || !self.value_) {
      internal::Die("the value of an IoResult was used, but it holds an error");
    }
    return *self.value_;
  }

  std::optional<T> value_;
  IoResult<void> status_;
};

}  // namespace weft

#endif  // WEFT_IO_RESULT_H_
