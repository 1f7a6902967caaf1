// What the kinds of socket share.

#ifndef WEFT_RUNTIME_IO_SOCKETS_H_
#define WEFT_RUNTIME_IO_SOCKETS_H_

#include <sys/socket.h>

#include <cstdint>
#include <span>
#include <string_view>

#include "runtime/io/owned_descriptor.h"
#include "runtime/io/system.h"
#include "weft/address.h"
#include "weft/io_handle.h"
#include "weft/io_result.h"
#include "weft/wait_limit.h"

namespace weft::internal {

inline constexpr int kSocketFlags = SOCK_NONBLOCK | SOCK_CLOEXEC;

// Room for an address that the system fills in.
struct NativeAddress {
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
  IoResult<Address> ToAddress() const {
    return Address::FromNative(
        {reinterpret_cast<const std::byte*>(&storage), size});
  }

  sockaddr_storage storage = {};
  socklen_t size = sizeof storage;
};

inline const sockaddr* NativeOf(const Address& address) {
  return reinterpret_cast<const sockaddr*>(address.native().data());
}
inline socklen_t SizeOf(const Address& address) {
  return static_cast<socklen_t>(address.native().size());
}

// A socket of the address's family. TCP sends without delay, and an IPv6 socket
// also serves IPv4.
IoResult<DescriptorId> OpenSocket(const Address& address, int type) noexcept;

inline IoResult<void> Bind(DescriptorId id, const Address& address) {
  return StatusOf(CallOn(id, [&](int number) {
    return bind(number, NativeOf(address), SizeOf(address));
  }));
}

// Gives the value, or a failure.
int GetOption(int number, int level, int name) noexcept;

// Owns a descriptor of the user's, and makes it non-blocking and close-on-exec.
IoResult<DescriptorId> AdoptPollable(int number, FileKind kind) noexcept;

// Calls `attempt` with each address of the host and a limit, until it succeeds.
// With a deadline, each gets an equal share of the time that is left. Gives the
// failure of the first, unless the limit ended it all.
template <typename Attempt>
auto ForEachAddress(std::string_view host, int port, const WaitLimit& limit,
                    const Attempt& attempt)
    -> decltype(attempt(Address(), limit)) {
  if (IoResult<Address> only = Address::Parse(host, port)) {
    return attempt(*only, limit);
  }
  const auto addresses = Address::Resolve(host, port, limit);
  if (!addresses) return addresses.error();
  std::error_code first_error;
  auto left = static_cast<int>(addresses->size());
  for (const Address& address : *addresses) {
    const Clock::time_point now = Clock::now();
    Clock::time_point end = limit.deadline();
    if (end != kNever && end > now) end = now + (end - now) / left--;
    auto result = attempt(address, WaitLimit(end, limit.stop_token()));
    if (result) return result;
    if (!first_error) first_error = result.error();
    if (const long reached = ResultOf(limit.Check())) return ErrorOf(reached);
  }
  return first_error;
}

// For a constructor that throws. The message names the address.
[[noreturn]] void RaiseFor(std::error_code error, std::string_view action,
                           std::string_view host, int port);

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_IO_SOCKETS_H_
