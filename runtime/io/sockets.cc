// Opening sockets, and their options.

#include "runtime/io/sockets.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "runtime/io/owned_descriptor.h"
#include "runtime/io/owned_wait.h"
#include "runtime/io/pauses.h"
#include "runtime/io/system.h"
#include "weft/address.h"
#include "weft/internal/raise.h"
#include "weft/internal/waiter.h"
#include "weft/net.h"

namespace weft {
namespace internal {
namespace {

int SetOption(int number, int level, int name, int value) noexcept {
  return SystemCall(
      [&] { return setsockopt(number, level, name, &value, sizeof value); });
}

}  // namespace

int GetOption(int number, int level, int name) noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  const int result = SystemCall(
      [&] { return getsockopt(number, level, name, &value, &size); });
  return result < 0 ? result : value;
}

IoResult<DescriptorId> OpenSocket(const Address& address, int type) noexcept {
  if (address.family() == Address::Family::kNone) return ErrorOf(-EAFNOSUPPORT);
  const int family = NativeOf(address)->sa_family;
  const bool tcp = family != AF_UNIX && type == SOCK_STREAM;
  const int number =
      SystemCall([&] { return socket(family, type | kSocketFlags, 0); });
  // A listener's connections inherit these.
  if (number >= 0 && tcp) SetOption(number, IPPROTO_TCP, TCP_NODELAY, 1);
  if (number >= 0 && family == AF_INET6) {
    SetOption(number, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  }
  return OwnedDescriptor::OwnNew(number,
                                 tcp ? FileKind::kPlainTcp : FileKind::kSocket);
}

IoResult<DescriptorId> AdoptPollable(int number, FileKind kind) noexcept {
  const int result = SystemCall([&] {
    const int flags = fcntl(number, F_GETFL);
    if (flags < 0 || fcntl(number, F_SETFL, flags | O_NONBLOCK) < 0) return -1;
    return fcntl(number, F_SETFD, FD_CLOEXEC);
  });
  if (result < 0) return ErrorOf(result);
  return OwnedDescriptor::Own(number, kind);
}

void RaiseFor(std::error_code error, std::string_view action,
              std::string_view host, int port) {
  std::string what = "weft: cannot ";
  what.append(action).append(" ").append(host);
  if (port != 0) what.append(", port ").append(std::to_string(port));
  Raise(error, what.c_str());
}

}  // namespace internal

IoResult<Address> SocketHandle::LocalAddress() const noexcept {
  internal::NativeAddress address;
  const long result = internal::CallOn(id(), [&](int number) {
    return getsockname(number, address.get(), &address.size);
  });
  return result < 0 ? internal::ErrorOf(result) : address.ToAddress();
}

IoResult<void> SocketHandle::SetOption(int level, int name,
                                       int value) noexcept {
  return SetOption(level, name, std::as_bytes(std::span(&value, 1)));
}

IoResult<void> SocketHandle::SetOption(
    int level, int name, std::span<const std::byte> value) noexcept {
  return internal::StatusOf(internal::CallOn(id(), [&](int number) {
    return setsockopt(number, level, name, value.data(),
                      static_cast<socklen_t>(value.size()));
  }));
}

IoResult<int> SocketHandle::GetOption(int level, int name) const noexcept {
  int value = 0;
  socklen_t size = sizeof value;
  const long result = internal::CallOn(id(), [&](int number) {
    return getsockopt(number, level, name, &value, &size);
  });
  if (result < 0) return internal::ErrorOf(result);
  return value;
}

namespace internal {
namespace {

long ConnectTo(DescriptorId id, const Address& address,
               const WaitLimit& limit) {
  const auto start = [&](int number) {
    return connect(number, NativeOf(address), SizeOf(address));
  };
  long result = CallOn(id, start);
  // The queue of a Unix listener is full. No event will tell of room in it.
  for (Pauses pauses = kReadinessChecks;
       result == -EAGAIN && address.family() == Address::Family::kUnix;) {
    if (const long reached = Pause(pauses.Take(), limit)) return reached;
    result = CallOn(id, start);
  }
  if (result != -EINPROGRESS) return result;
  result =
      Retry(id, kWriting, limit, [&] { return AttemptPoll(id, kWriting); });
  if (result < 0) return result;
  const int error = GetOption(id.number, SOL_SOCKET, SO_ERROR);
  return error < 0 ? error : -error;
}

// If nobody listens at a local port, TCP may pick that very port as the source,
// and then connects the socket to itself.
bool IsConnectedToItself(const Socket& socket, const Address& wanted) {
  if (wanted.family() == Address::Family::kUnix) return false;
  const Address local = socket.LocalAddress().value_or({});
  return local.port() == wanted.port() && socket.PeerAddress() == local;
}

// `open` fills in two descriptors. `wrap` makes a Socket, and is a parameter
// because only a member can.
template <typename Open, typename Wrap>
IoResult<std::pair<Socket, Socket>> OpenTwo(const Open& open, FileKind kind,
                                            const Wrap& wrap) {
  int ends[2];
  const int result = SystemCall([&] { return open(ends); });
  if (result < 0) return ErrorOf(result);
  const auto first = OwnedDescriptor::OwnNew(ends[0], kind);
  const auto second = OwnedDescriptor::OwnNew(ends[1], kind);
  std::pair both(wrap(first.value_or({})), wrap(second.value_or({})));
  if (!first || !second) return (first ? second : first).error();
  return both;
}

}  // namespace
}  // namespace internal

IoResult<Socket> Socket::Connect(std::string_view host, int port,
                                 const WaitLimit& limit) {
  return internal::ForEachAddress(
      host, port, limit, [](const Address& address, const WaitLimit& share) {
        return Connect(address, share);
      });
}

IoResult<Socket> Socket::Connect(const Address& address,
                                 const WaitLimit& limit) {
  internal::RescheduleIfDue();
  const auto id = internal::OpenSocket(address, SOCK_STREAM);
  if (!id) return id.error();
  Socket socket(*id);
  const long result = internal::ConnectTo(*id, address, limit);
  if (result < 0) return internal::ErrorOf(result);
  if (internal::IsConnectedToItself(socket, address))
    return internal::ErrorOf(-ECONNREFUSED);
  return socket;
}

IoResult<std::pair<Socket, Socket>> Socket::Pair() noexcept {
  return internal::OpenTwo(
      [](int* ends) {
        return socketpair(AF_UNIX, SOCK_STREAM | internal::kSocketFlags, 0,
                          ends);
      },
      internal::FileKind::kSocket,
      [](internal::DescriptorId id) { return Socket(id); });
}

IoResult<std::pair<Socket, Socket>> Socket::Pipe() noexcept {
  return internal::OpenTwo(
      [](int* ends) { return pipe2(ends, O_NONBLOCK | O_CLOEXEC); },
      internal::FileKind::kStream,
      [](internal::DescriptorId id) { return Socket(id); });
}

IoResult<Socket> Socket::Adopt(int descriptor) noexcept {
  using internal::FileKind;
  if (const int refusal = internal::CheckAdoptable(descriptor)) {
    return internal::ErrorOf(refusal);
  }
  const bool is_socket =
      internal::GetOption(descriptor, SOL_SOCKET, SO_TYPE) >= 0;
  const auto id = internal::AdoptPollable(
      descriptor, is_socket ? FileKind::kSocket : FileKind::kStream);
  if (!id) return id.error();
  return Socket(*id);
}

}  // namespace weft
