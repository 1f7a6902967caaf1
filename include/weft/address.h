// Where a socket is: an IPv4 or IPv6 address with a port, or the path of a Unix
// socket. Linux only.
//
//   weft::IoResult<std::vector<weft::Address>> all =
//       weft::Address::Resolve("localhost", 80, 2s);

#ifndef WEFT_ADDRESS_H_
#define WEFT_ADDRESS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "weft/arch/attributes.h"
#include "weft/io_result.h"   // IWYU pragma: export
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {

class WEFT_API Address {
 public:
  enum class Family : std::uint8_t { kNone, kIpv4, kIpv6, kUnix };

  Address() noexcept = default;

  // A host in digits, such as "127.0.0.1", "::1" or "[::1]". It never waits.
  static IoResult<Address> Parse(std::string_view host, int port) noexcept;
  // A host in digits, or a name. Gives at least one address, best first.
  static IoResult<std::vector<Address>> Resolve(std::string_view host, int port,
                                                const WaitLimit& limit = {});
  // At most 107 bytes. A path that begins with '\0' is in Linux's abstract
  // namespace, and has no file.
  static IoResult<Address> Unix(std::string_view path) noexcept;
  // From and to the bytes of a `sockaddr`.
  static IoResult<Address> FromNative(
      std::span<const std::byte> bytes) noexcept;
  std::span<const std::byte> native() const noexcept {
    return {bytes_.data(), size_};
  }

  Family family() const noexcept;
  // The digits, or the path.
  std::string host() const;
  // Zero for a Unix socket.
  std::uint16_t port() const noexcept;
  // "127.0.0.1:80", "[::1]:80", or the path with '@' for each '\0'.
  std::string ToString() const;

  bool operator==(const Address&) const = default;

 private:
  alignas(8) std::array<std::byte, 112> bytes_ = {};
  std::size_t size_ = 0;
};

// Of the errors of name resolution. Their values are getaddrinfo's.
WEFT_API const std::error_category& ResolverCategory() noexcept;

}  // namespace weft

#endif  // WEFT_ADDRESS_H_
