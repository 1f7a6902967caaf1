// A connection, with or without TLS.

#ifndef WEFT_EXAMPLES_IO_STREAM_H_
#define WEFT_EXAMPLES_IO_STREAM_H_

#include <cstddef>
#include <span>

#include "weft/net.h"

namespace example {

class Stream {
 public:
  explicit Stream(weft::Socket& socket) : socket_(socket) {}
  virtual ~Stream() = default;

  virtual weft::IoResult<std::size_t> Read(std::span<std::byte> buffer,
                                           const weft::WaitLimit& limit) {
    return socket_.Read(buffer, limit);
  }

  virtual weft::IoResult<void> WriteAll(std::span<const std::byte> bytes,
                                        const weft::WaitLimit& limit) {
    return socket_.WriteAll(bytes, limit).error();
  }

  // Tells the peer that nothing more will come.
  virtual void Finish(const weft::WaitLimit&) { socket_.ShutdownWrite(); }

 private:
  weft::Socket& socket_;
};

}  // namespace example

#endif  // WEFT_EXAMPLES_IO_STREAM_H_
