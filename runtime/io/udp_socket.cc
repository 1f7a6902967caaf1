#include <netinet/in.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "runtime/io/owned_descriptor.h"
#include "runtime/io/owned_wait.h"
#include "runtime/io/sockets.h"
#include "runtime/io/system.h"
#include "runtime/io/transfer.h"
#include "weft/address.h"
#include "weft/internal/waiter.h"
#include "weft/net.h"

namespace weft {
namespace internal {
namespace {

template <typename Call>
long RetryCall(DescriptorId id, IoDirection direction, const WaitLimit& limit,
               const Call& call) {
  RescheduleIfDue();
  return Retry(id, direction, limit, [&] {
    return AttemptOn(id, direction, [&](FileKind) {
      return SystemCall([&] { return call(id.number); });
    });
  });
}

}  // namespace
}  // namespace internal

UdpSocket::UdpSocket(std::string_view host, int port) {
  IoResult<UdpSocket> opened = Open(host, port);
  if (!opened) internal::RaiseFor(opened.error(), "bind to", host, port);
  *this = *std::move(opened);
}

UdpSocket::UdpSocket(const Address& address) {
  IoResult<UdpSocket> opened = Open(address);
  if (!opened) {
    internal::RaiseFor(opened.error(), "bind to", address.ToString(), 0);
  }
  *this = *std::move(opened);
}

IoResult<UdpSocket> UdpSocket::Open(std::string_view host, int port,
                                    const WaitLimit& limit) {
  return internal::ForEachAddress(
      host, port, limit,
      [](const Address& address, const WaitLimit&) { return Open(address); });
}

IoResult<UdpSocket> UdpSocket::Open(const Address& address) noexcept {
  if (address.family() == Address::Family::kUnix) {
    return internal::ErrorOf(-EAFNOSUPPORT);
  }
  const auto id = internal::OpenSocket(address, SOCK_DGRAM);
  if (!id) return id.error();
  UdpSocket socket(*id);
  const IoResult<void> status = internal::Bind(*id, address);
  if (!status) return status.error();
  socket.port_ = socket.LocalAddress().value_or({}).port();
  return socket;
}

IoResult<UdpSocket> UdpSocket::Adopt(int descriptor) noexcept {
  int check = internal::CheckAdoptable(descriptor);
  if (check == 0) {
    check = internal::GetOption(descriptor, SOL_SOCKET, SO_PROTOCOL);
  }
  if (check != IPPROTO_UDP) {
    return internal::ErrorOf(check < 0 ? check : -EPROTOTYPE);
  }
  const auto id =
      internal::AdoptPollable(descriptor, internal::FileKind::kSocket);
  if (!id) return id.error();
  UdpSocket socket(*id);
  socket.port_ = socket.LocalAddress().value_or({}).port();
  return socket;
}

IoResult<std::size_t> UdpSocket::SendTo(std::span<const std::byte> bytes,
                                        const Address& receiver,
                                        const WaitLimit& limit) {
  return internal::CountOf(
      internal::RetryCall(id(), internal::kWriting, limit, [&](int number) {
        return sendto(number, bytes.data(), bytes.size(), internal::kSendFlags,
                      internal::NativeOf(receiver), internal::SizeOf(receiver));
      }));
}

IoResult<Datagram> UdpSocket::ReceiveFrom(std::span<std::byte> buffer,
                                          const WaitLimit& limit) {
  internal::NativeAddress sender;
  iovec piece = {buffer.data(), buffer.size()};
  msghdr message = {};
  message.msg_name = sender.get();
  message.msg_namelen = sender.size;
  message.msg_iov = &piece;
  message.msg_iovlen = 1;
  const long result = internal::RetryCall(
      id(), internal::kReading, limit,
      [&](int number) { return recvmsg(number, &message, MSG_DONTWAIT); });
  if (result < 0) return internal::ErrorOf(result);
  sender.size = message.msg_namelen;
  return Datagram{.size = static_cast<std::size_t>(result),
                  .truncated = (message.msg_flags & MSG_TRUNC) != 0,
                  .sender = sender.ToAddress().value_or({})};
}

IoResult<void> UdpSocket::Connect(const Address& peer) noexcept {
  return internal::StatusOf(internal::CallOn(id(), [&](int number) {
    return connect(number, internal::NativeOf(peer), internal::SizeOf(peer));
  }));
}

}  // namespace weft
