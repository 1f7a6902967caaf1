#include "examples/io/tls_stream.h"

#include <openssl/bio.h>
#include <openssl/err.h>
#include <openssl/ssl.h>

#include <cstddef>
#include <new>
#include <span>
#include <string>
#include <system_error>

#include "weft/net.h"
#include "weft/scheduler.h"

namespace example {
namespace {

class TlsCategory final : public std::error_category {
 public:
  const char* name() const noexcept override { return "tls"; }
  std::string message(int code) const override {
    char text[256];
    ERR_error_string_n(static_cast<unsigned>(code), text, sizeof text);
    return text;
  }
};

// Empties this thread's queue, and gives its first error, which is the cause.
std::error_code TakeError() {
  static const TlsCategory category;
  const auto code = static_cast<int>(ERR_get_error());
  ERR_clear_error();
  if (code == 0) return std::make_error_code(std::errc::protocol_error);
  return {code, category};
}

}  // namespace

TlsSettings LoadTlsSettings(const char* certificate_file,
                            const char* key_file) {
  TlsSettings settings(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX* raw = settings.get();
  if (!raw || SSL_CTX_set_min_proto_version(raw, TLS1_2_VERSION) != 1 ||
      SSL_CTX_use_certificate_chain_file(raw, certificate_file) != 1 ||
      SSL_CTX_use_PrivateKey_file(raw, key_file, SSL_FILETYPE_PEM) != 1) {
    throw std::system_error(TakeError(), "the certificate or its key");
  }
  return settings;
}

TlsStream::TlsStream(weft::Socket& socket, SSL_CTX& settings)
    : Stream(socket), ssl_(SSL_new(&settings), SSL_free) {
  if (!ssl_) throw std::bad_alloc();
  SSL_set_bio(ssl_.get(), BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  if (!SSL_get_rbio(ssl_.get()) || !SSL_get_wbio(ssl_.get())) {
    throw std::bad_alloc();
  }
  SSL_set_accept_state(ssl_.get());
}

weft::IoResult<void> TlsStream::SendPending(const weft::WaitLimit& limit) {
  BIO* output = SSL_get_wbio(ssl_.get());
  char* data = nullptr;
  const long size = BIO_get_mem_data(output, &data);
  const weft::IoResult<void> sent =
      Stream::WriteAll(std::as_bytes(std::span(data, size)), limit);
  static_cast<void>(BIO_reset(output));
  failed_ |= !sent;  // Part of a record may be missing.
  return sent;
}

// Repeats `call` until OpenSSL has had all the input that it needs.
template <typename Call>
weft::IoResult<void> TlsStream::Drive(const weft::WaitLimit& limit,
                                      const Call& call) {
  for (;;) {
    if (failed_) return std::make_error_code(std::errc::not_connected);
    int state = SSL_ERROR_NONE;
    std::error_code error;
    {
      const weft::NoSuspendScope no_waits;  // Enforces the second rule.
      ERR_clear_error();
      state = SSL_get_error(ssl_.get(), call());
      failed_ = state == SSL_ERROR_SSL || state == SSL_ERROR_SYSCALL;
      if (failed_) error = TakeError();
    }
    // After a failure, this is the alert that tells the peer why.
    const weft::IoResult<void> sent = SendPending(limit);
    if (error) return error;
    if (!sent || state != SSL_ERROR_WANT_READ) return sent;

    std::byte input[4096];
    const weft::IoResult<std::size_t> count = Stream::Read(input, limit);
    if (!count) return count.error();
    if (*count == 0) return std::make_error_code(std::errc::connection_aborted);
    failed_ = BIO_write(SSL_get_rbio(ssl_.get()), input,
                        static_cast<int>(*count)) <= 0;
  }
}

weft::IoResult<std::size_t> TlsStream::Read(std::span<std::byte> buffer,
                                            const weft::WaitLimit& limit) {
  std::size_t count = 0;
  const weft::IoResult<void> status = Drive(limit, [&] {
    return SSL_read_ex(ssl_.get(), buffer.data(), buffer.size(), &count);
  });
  return {count, status.error()};
}

weft::IoResult<void> TlsStream::WriteAll(std::span<const std::byte> bytes,
                                         const weft::WaitLimit& limit) {
  std::size_t count = 0;
  return Drive(limit, [&] {
    return SSL_write_ex(ssl_.get(), bytes.data(), bytes.size(), &count);
  });
}

void TlsStream::Finish(const weft::WaitLimit& limit) {
  if (SSL_is_init_finished(ssl_.get())) {
    // It gives 0 when it has sent its notice and the peer's is still to come.
    Drive(limit, [&] { return SSL_shutdown(ssl_.get()) < 0 ? -1 : 1; });
  }
  Stream::Finish(limit);
}

}  // namespace example
