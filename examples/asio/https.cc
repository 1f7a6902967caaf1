// An HTTPS server and client on loopback, with Boost.Beast. Each is a Fiber,
// and one thread runs both. The same functions would work as a Scheduler's
// tasks.

#include <openssl/evp.h>
#include <openssl/rsa.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>

#include "weft/asio.h"
#include "weft/fiber.h"

namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using Tcp = asio::ip::tcp;
using Stream = asio::ssl::stream<Tcp::socket>;

// A peer that falls silent gives up its connection after this long.
weft::UseFiberWithin Patiently() {
  return weft::kUseFiber.Within(std::chrono::seconds(30));
}

// Gives the server a new certificate for "localhost", which the client trusts.
// A real server would load its own with use_certificate_chain_file.
void MakeCertificate(asio::ssl::context& server, asio::ssl::context& client) {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key(
      EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const std::unique_ptr<X509, decltype(&X509_free)> owner(X509_new(),
                                                          X509_free);
  X509* certificate = owner.get();
  const unsigned char host[] = "localhost";
  const bool made =
      key && certificate &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN",
                                 MBSTRING_ASC, host, -1, -1, 0) &&
      X509_set_issuer_name(certificate, X509_get_subject_name(certificate)) &&
      X509_gmtime_adj(X509_getm_notBefore(certificate), -60) &&
      X509_gmtime_adj(X509_getm_notAfter(certificate), 3600) &&
      X509_set_pubkey(certificate, key.get()) &&
      X509_sign(certificate, key.get(), EVP_sha256()) &&
      SSL_CTX_use_certificate(server.native_handle(), certificate) &&
      SSL_CTX_use_PrivateKey(server.native_handle(), key.get()) &&
      X509_STORE_add_cert(SSL_CTX_get_cert_store(client.native_handle()),
                          certificate);
  if (!made) throw std::runtime_error("OpenSSL could not make a certificate");
}

void ServeOne(Tcp::acceptor& acceptor, asio::ssl::context& tls) {
  Stream stream(acceptor.async_accept(weft::kUseFiber), tls);
  stream.async_handshake(Stream::server, Patiently());

  boost::beast::flat_buffer buffer;
  http::request<http::empty_body> request;
  http::async_read(stream, buffer, request, Patiently());

  http::response<http::string_body> response(http::status::ok, 11);
  response.body() = "You asked for " + std::string(request.target());
  response.prepare_payload();
  http::async_write(stream, response, Patiently());
  stream.async_shutdown(Patiently());
}

std::string Get(Stream stream, const Tcp::endpoint& server, const char* path) {
  stream.set_verify_mode(asio::ssl::verify_peer);
  stream.set_verify_callback(asio::ssl::host_name_verification("localhost"));
  stream.next_layer().async_connect(server, Patiently());
  stream.async_handshake(Stream::client, Patiently());

  http::request<http::empty_body> request(http::verb::get, path, 11);
  request.set(http::field::host, "localhost");
  http::async_write(stream, request, Patiently());

  boost::beast::flat_buffer buffer;
  http::response<http::string_body> response;
  http::async_read(stream, buffer, response, Patiently());
  stream.async_shutdown(Patiently());
  return response.body();
}

}  // namespace

int main() {
  asio::ssl::context server_tls(asio::ssl::context::tls_server);
  asio::ssl::context client_tls(asio::ssl::context::tls_client);
  MakeCertificate(server_tls, client_tls);

  asio::io_context io;
  Tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  std::string answer;
  weft::Fiber server([&] { ServeOne(acceptor, server_tls); });
  weft::Fiber client([&] {
    answer = Get(Stream(io, client_tls), acceptor.local_endpoint(), "/weft");
  });

  // Each runs up to its first operation. From then on, run() resumes them.
  server.Resume();
  client.Resume();
  io.run();

  std::puts(answer.c_str());
  return answer == "You asked for /weft" ? EXIT_SUCCESS : EXIT_FAILURE;
}
