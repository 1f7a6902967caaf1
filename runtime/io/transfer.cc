#include "runtime/io/transfer.h"

#include <pthread.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <ctime>

#include "runtime/io/owned_descriptor.h"
#include "runtime/io/system.h"

namespace weft::internal {
namespace {

// Only sockets have a flag against SIGPIPE. The kernel sends it to the writing
// thread, which here blocks it and then takes it back.
long WriteWithoutSignal(int number, const iovec* pieces, int count) {
  sigset_t pipe_signal, before, pending;
  sigemptyset(&pipe_signal);
  sigaddset(&pipe_signal, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
  const bool was_blocked = sigismember(&before, SIGPIPE) == 1;
  // One that the program has yet to take is not ours.
  const bool was_pending = was_blocked && sigpending(&pending) == 0 &&
                           sigismember(&pending, SIGPIPE) == 1;
  const long result = SystemCall([&] { return writev(number, pieces, count); });
  if (result == -EPIPE && !was_pending) {
    const timespec no_time = {};
    SystemCall([&] { return sigtimedwait(&pipe_signal, nullptr, &no_time); });
  }
  if (!was_blocked) pthread_sigmask(SIG_UNBLOCK, &pipe_signal, nullptr);
  return result;
}

}  // namespace

long IoTransfer::PerformOnStream() const noexcept {
  if (direction == kReading) {
    return SystemCall([this] { return read(id.number, data, size); });
  }
  const iovec piece = {data, size};
  return WriteWithoutSignal(id.number, &piece, 1);
}

long WritePieces(int number, FileKind kind, const iovec* pieces,
                 std::size_t count) noexcept {
  if (kind == FileKind::kStream) {
    return WriteWithoutSignal(number, pieces, static_cast<int>(count));
  }
  msghdr message = {};
  message.msg_iov = const_cast<iovec*>(pieces);
  message.msg_iovlen = count;
  return SystemCall([&] { return sendmsg(number, &message, kSendFlags); });
}

}  // namespace weft::internal
