#include <sys/socket.h>

#include <cerrno>
#include <chrono>
#include <string_view>
#include <utility>

#include "runtime/io/owned_descriptor.h"
#include "runtime/io/owned_wait.h"
#include "runtime/io/sockets.h"
#include "runtime/io/system.h"
#include "weft/address.h"
#include "weft/internal/waiter.h"
#include "weft/net.h"

namespace weft {
namespace internal {
namespace {

// Nothing announces that a descriptor has become free.
constexpr std::chrono::milliseconds kPauseWithoutResources{20};

bool LacksResources(long result) {
  return result == -EMFILE || result == -ENFILE || result == -ENOBUFS ||
         result == -ENOMEM;
}

// These concern one connection that died in the queue, and accept(2) says to
// try again.
bool IsPeersFailure(long result) {
  for (const int error : {ECONNABORTED, ENETDOWN, EPROTO, ENOPROTOOPT,
                          EHOSTDOWN, ENONET, EHOSTUNREACH, ENETUNREACH}) {
    if (result == -error) return true;
  }
  return false;
}

long AcceptNow(int listener) {
  for (;;) {
    const long result = SystemCall(
        [&] { return accept4(listener, nullptr, nullptr, kSocketFlags); });
    // The kernel takes a descriptor before it looks for a connection.
    if (LacksResources(result) && PollNow(listener, kReading) == 0) {
      return -EAGAIN;
    }
    if (!IsPeersFailure(result)) return result;
  }
}

}  // namespace
}  // namespace internal

Listener::Listener(std::string_view host, int port,
                   const ListenOptions& options) {
  IoResult<Listener> opened = Open(host, port, options);
  if (!opened) internal::RaiseFor(opened.error(), "listen on", host, port);
  *this = *std::move(opened);
}

Listener::Listener(const Address& address, const ListenOptions& options) {
  IoResult<Listener> opened = Open(address, options);
  if (!opened) {
    internal::RaiseFor(opened.error(), "listen on", address.ToString(), 0);
  }
  *this = *std::move(opened);
}

IoResult<Listener> Listener::Open(std::string_view host, int port,
                                  const ListenOptions& options,
                                  const WaitLimit& limit) {
  return internal::ForEachAddress(
      host, port, limit, [&](const Address& address, const WaitLimit&) {
        return Open(address, options);
      });
}

IoResult<Listener> Listener::Open(const Address& address,
                                  const ListenOptions& options) noexcept {
  const auto id = internal::OpenSocket(address, SOCK_STREAM);
  if (!id) return id.error();
  Listener listener(*id);
  // Lets a server restart while the connections of its last run linger.
  IoResult<void> status = listener.SetOption(SOL_SOCKET, SO_REUSEADDR, 1);
  if (status && options.share_port) {
    status = listener.SetOption(SOL_SOCKET, SO_REUSEPORT, 1);
  }
  if (status) status = internal::Bind(*id, address);
  if (status) {
    status = internal::StatusOf(internal::CallOn(
        *id, [&](int number) { return listen(number, options.backlog); }));
  }
  if (!status) return status.error();
  listener.port_ = listener.LocalAddress().value_or({}).port();
  listener.is_own_tcp_ = address.family() != Address::Family::kUnix;
  return listener;
}

IoResult<Listener> Listener::Adopt(int descriptor) noexcept {
  int check = internal::CheckAdoptable(descriptor);
  if (check == 0) {
    check = internal::GetOption(descriptor, SOL_SOCKET, SO_ACCEPTCONN);
  }
  if (check <= 0) return internal::ErrorOf(check < 0 ? check : -EINVAL);
  const auto id =
      internal::AdoptPollable(descriptor, internal::FileKind::kSocket);
  if (!id) return id.error();
  Listener listener(*id);
  listener.port_ = listener.LocalAddress().value_or({}).port();
  return listener;
}

IoResult<Socket> Listener::Accept(const WaitLimit& limit) {
  using internal::FileKind;
  const internal::DescriptorId listener = id();
  const FileKind kind = is_own_tcp_ ? FileKind::kPlainTcp : FileKind::kSocket;
  internal::RescheduleIfDue();
  const long result = Retry(listener, internal::kReading, limit, [&] {
    return AttemptOn(listener, internal::kReading, [&](FileKind) {
      return internal::AcceptNow(listener.number);
    });
  });
  const auto peer =
      internal::OwnedDescriptor::OwnNew(static_cast<int>(result), kind);
  if (peer) return Socket(*peer);
  if (internal::LacksResources(-peer.error().value()) &&
      internal::Pause(internal::kPauseWithoutResources, limit) ==
          internal::kCancelled) {
    return internal::ErrorOf(internal::kCancelled);
  }
  return peer.error();
}

}  // namespace weft
