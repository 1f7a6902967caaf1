// The server's side of TLS on a weft::Socket, through OpenSSL.
//
// OpenSSL keeps its errors in a queue that belongs to the thread, and all tasks
// of a worker share that thread. SSL_get_error reads the queue, so an error
// that one connection leaves there would make another's next call seem to fail.
// Two rules prevent it:
//
//   - Clear the queue before each call, and read it right after.
//   - Never wait in between. OpenSSL therefore gets two buffers in memory and
//     not the socket, so that no wait can happen inside one of its calls.
//
// With those, the task may even be migratable.

#ifndef WEFT_EXAMPLES_IO_TLS_STREAM_H_
#define WEFT_EXAMPLES_IO_TLS_STREAM_H_

#include <openssl/ssl.h>

#include <cstddef>
#include <memory>
#include <span>

#include "examples/io/stream.h"
#include "weft/net.h"

namespace example {

using TlsSettings = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

// Reads two PEM files. Throws std::system_error.
TlsSettings LoadTlsSettings(const char* certificate_file, const char* key_file);

// For one task at a time. The first Read makes the handshake.
class TlsStream final : public Stream {
 public:
  TlsStream(weft::Socket& socket, SSL_CTX& settings);

  weft::IoResult<std::size_t> Read(std::span<std::byte> buffer,
                                   const weft::WaitLimit& limit) override;
  weft::IoResult<void> WriteAll(std::span<const std::byte> bytes,
                                const weft::WaitLimit& limit) override;
  void Finish(const weft::WaitLimit& limit) override;

 private:
  template <typename Call>
  weft::IoResult<void> Drive(const weft::WaitLimit& limit, const Call& call);
  weft::IoResult<void> SendPending(const weft::WaitLimit& limit);

  const std::unique_ptr<SSL, decltype(&SSL_free)> ssl_;
  bool failed_ = false;
};

}  // namespace example

#endif  // WEFT_EXAMPLES_IO_TLS_STREAM_H_
