// Sockets and pipes that own their descriptors. Linux only.
//
//   weft::Listener listener("127.0.0.1", 0);
//   while (weft::IoResult<weft::Socket> peer = listener.Accept()) {
//     pool.Spawn([peer = *std::move(peer)]() mutable {
//       std::byte buffer[1024];
//       while (std::size_t count = peer.Read(buffer, 30s).value_or(0)) {
//         if (!peer.WriteAll(std::span(buffer, count), 30s)) break;
//       }
//     });
//   }
//
// A call that has to wait suspends a task, and blocks a plain thread. If its
// limit comes first, it fails with std::errc::timed_out or
// std::errc::operation_canceled. It has then lost nothing, and the handle can
// be used again. No call raises SIGPIPE, or touches a buffer after it returns.

#ifndef WEFT_NET_H_
#define WEFT_NET_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>
#include <utility>

#include "weft/address.h"  // IWYU pragma: export
#include "weft/arch/attributes.h"
#include "weft/io_handle.h"   // IWYU pragma: export
#include "weft/io_result.h"   // IWYU pragma: export
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {

// What all kinds of socket can do.
class WEFT_API SocketHandle : public IoHandle {
 public:
  IoResult<Address> LocalAddress() const noexcept;

  // As setsockopt and getsockopt: SetOption(SOL_SOCKET, SO_KEEPALIVE, 1).
  IoResult<void> SetOption(int level, int name, int value) noexcept;
  IoResult<void> SetOption(int level, int name,
                           std::span<const std::byte> value) noexcept;
  IoResult<int> GetOption(int level, int name) const noexcept;

 protected:
  SocketHandle() noexcept = default;
  explicit SocketHandle(internal::DescriptorId id) noexcept : IoHandle(id) {}
};

// A stream of bytes: a TCP or Unix connection, or one end of a pipe.
class WEFT_API Socket : public SocketHandle {
 public:
  // A closed one.
  Socket() noexcept = default;

  // Tries each of the host's addresses in turn.
  static IoResult<Socket> Connect(std::string_view host, int port,
                                  const WaitLimit& limit = {});
  static IoResult<Socket> Connect(const Address& address,
                                  const WaitLimit& limit = {});
  // Two Unix sockets that are connected to each other.
  static IoResult<std::pair<Socket, Socket>> Pair() noexcept;
  // The first reads what the second writes.
  static IoResult<std::pair<Socket, Socket>> Pipe() noexcept;
  // Takes over a connected socket, a pipe, a terminal or the like, and makes it
  // non-blocking and close-on-exec. After a failure it is still the caller's.
  static IoResult<Socket> Adopt(int descriptor) noexcept;

  // Waits for at least one byte. Gives 0 at the end of the stream.
  IoResult<std::size_t> Read(std::span<std::byte> buffer,
                             const WaitLimit& limit = {});
  // Fills the buffer. Gives less only at the end of the stream. After a
  // failure, the result's transferred() says how much arrived.
  IoResult<std::size_t> ReadAll(std::span<std::byte> buffer,
                                const WaitLimit& limit = {});

  // Waits for room for at least one byte, and gives how many it wrote.
  IoResult<std::size_t> Write(std::span<const std::byte> bytes,
                              const WaitLimit& limit = {});
  // Writes all, with nobody else's bytes in between. After a failure, the
  // result's transferred() says how much was written.
  IoResult<std::size_t> WriteAll(std::span<const std::byte> bytes,
                                 const WaitLimit& limit = {});
  // The same for several pieces, which the system gathers.
  IoResult<std::size_t> WriteAll(
      std::span<const std::span<const std::byte>> pieces,
      const WaitLimit& limit = {});
  IoResult<std::size_t> WriteAll(
      std::initializer_list<std::span<const std::byte>> pieces,
      const WaitLimit& limit = {}) {
    return WriteAll(std::span(pieces.begin(), pieces.size()), limit);
  }

  // The peer reads the end of the stream, and can still send.
  IoResult<void> ShutdownWrite() noexcept;
  IoResult<Address> PeerAddress() const noexcept;

 private:
  friend class Listener;
  explicit Socket(internal::DescriptorId id) noexcept : SocketHandle(id) {}
};

struct ListenOptions {
  // How many connections may wait for Accept. The system caps it.
  int backlog = 65535;
  // Lets several listeners have one port, and share its connections.
  bool share_port = false;
};

// Accepts TCP or Unix connections.
class WEFT_API Listener : public SocketHandle {
 public:
  // A closed one.
  Listener() noexcept = default;
  // With port 0 the system picks one. These throw std::system_error.
  Listener(std::string_view host, int port, const ListenOptions& options = {});
  explicit Listener(const Address& address, const ListenOptions& options = {});

  // The same, without throwing.
  static IoResult<Listener> Open(std::string_view host, int port,
                                 const ListenOptions& options = {},
                                 const WaitLimit& limit = {});
  static IoResult<Listener> Open(const Address& address,
                                 const ListenOptions& options = {}) noexcept;
  // Takes over a socket that is listening, as Socket::Adopt does.
  static IoResult<Listener> Adopt(int descriptor) noexcept;

  // If the process has no descriptor to spare, the connection stays in the
  // queue. Then, and without memory, this pauses before it fails, so a loop may
  // simply try again.
  IoResult<Socket> Accept(const WaitLimit& limit = {});

  // Zero for a Unix socket.
  std::uint16_t port() const noexcept { return port_; }

 private:
  explicit Listener(internal::DescriptorId id) noexcept : SocketHandle(id) {}

  std::uint16_t port_ = 0;
  bool is_own_tcp_ = false;
};

struct Datagram {
  std::size_t size = 0;    // How much of the buffer it filled.
  bool truncated = false;  // It was longer than the buffer. The rest is lost.
  Address sender;
};

class WEFT_API UdpSocket : public SocketHandle {
 public:
  // A closed one.
  UdpSocket() noexcept = default;
  // With port 0 the system picks one. These throw std::system_error.
  UdpSocket(std::string_view host, int port);
  explicit UdpSocket(const Address& address);

  // The same, without throwing.
  static IoResult<UdpSocket> Open(std::string_view host, int port,
                                  const WaitLimit& limit = {});
  static IoResult<UdpSocket> Open(const Address& address) noexcept;
  // Takes over a UDP socket, as Socket::Adopt does.
  static IoResult<UdpSocket> Adopt(int descriptor) noexcept;

  // Sends one datagram, whole or not at all.
  IoResult<std::size_t> SendTo(std::span<const std::byte> bytes,
                               const Address& receiver,
                               const WaitLimit& limit = {});
  IoResult<Datagram> ReceiveFrom(std::span<std::byte> buffer,
                                 const WaitLimit& limit = {});
  // From now on, receives only from `peer`, and hears when it refuses.
  IoResult<void> Connect(const Address& peer) noexcept;

  std::uint16_t port() const noexcept { return port_; }

 private:
  explicit UdpSocket(internal::DescriptorId id) noexcept : SocketHandle(id) {}

  std::uint16_t port_ = 0;
};

}  // namespace weft

#endif  // WEFT_NET_H_
