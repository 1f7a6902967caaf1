#include "weft/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "runtime/base/errno_saver.h"
#include "runtime/base/no_destructor.h"
#include "runtime/io/blocking_call.h"
#include "runtime/io/system.h"
#include "runtime/sched/os.h"
#include "runtime/wait/cancellation.h"
#include "runtime/wait/clock.h"
#include "weft/internal/countdown.h"

namespace weft {
namespace {

constexpr std::size_t kPathOffset = offsetof(sockaddr_un, sun_path);

template <typename Native>
IoResult<Address> From(const Native& native,
                       std::size_t size = sizeof(Native)) {
  return Address::FromNative(std::as_bytes(std::span(&native, 1)).first(size));
}

template <typename Native>
Native As(std::span<const std::byte> bytes) {
  Native native = {};
  std::memcpy(&native, bytes.data(), std::min(bytes.size(), sizeof native));
  return native;
}

}  // namespace

IoResult<Address> Address::Parse(std::string_view host, int port) noexcept {
  const bool in_brackets = host.starts_with('[') && host.ends_with(']');
  if (in_brackets) host = host.substr(1, host.size() - 2);
  char text[INET6_ADDRSTRLEN] = {};
  if (port < 0 || port > UINT16_MAX || host.size() >= sizeof text ||
      host.find('\0') != std::string_view::npos) {
    return internal::ErrorOf(-EINVAL);
  }
  host.copy(text, host.size());
  sockaddr_in v4 = {};
  v4.sin_family = AF_INET;
  v4.sin_port = htons(static_cast<std::uint16_t>(port));
  if (!in_brackets && inet_pton(AF_INET, text, &v4.sin_addr) == 1) {
    return From(v4);
  }
  sockaddr_in6 v6 = {};
  v6.sin6_family = AF_INET6;
  v6.sin6_port = v4.sin_port;
  if (inet_pton(AF_INET6, text, &v6.sin6_addr) == 1) return From(v6);
  return internal::ErrorOf(-EINVAL);
}

IoResult<Address> Address::Unix(std::string_view path) noexcept {
  sockaddr_un native = {};
  if (path.size() >= sizeof native.sun_path) {
    return internal::ErrorOf(-ENAMETOOLONG);
  }
  if (path.empty() ||
      (path[0] != '\0' && path.find('\0') != std::string_view::npos)) {
    return internal::ErrorOf(-EINVAL);
  }
  native.sun_family = AF_UNIX;
  path.copy(native.sun_path, path.size());
  // As the system gives it back: only a file's name includes its terminator.
  return From(native, kPathOffset + path.size() + (path[0] != '\0'));
}

IoResult<Address> Address::FromNative(
    std::span<const std::byte> bytes) noexcept {
  Address address;
  if (bytes.size() < sizeof(sa_family_t)) return internal::ErrorOf(-EINVAL);
  switch (As<sa_family_t>(bytes)) {
    case AF_INET:
      address.size_ = sizeof(sockaddr_in);
      break;
    case AF_INET6:
      address.size_ = sizeof(sockaddr_in6);
      break;
    case AF_UNIX:
      address.size_ = std::min(bytes.size(), sizeof(sockaddr_un));
      break;
    default:
      return internal::ErrorOf(-EAFNOSUPPORT);
  }
  if (bytes.size() < address.size_) return internal::ErrorOf(-EINVAL);
  std::copy_n(bytes.begin(), address.size_, address.bytes_.begin());
  return address;
}

Address::Family Address::family() const noexcept {
  if (size_ == 0) return Family::kNone;
  const auto family = As<sa_family_t>(native());
  if (family == AF_UNIX) return Family::kUnix;
  return family == AF_INET ? Family::kIpv4 : Family::kIpv6;
}

std::string Address::host() const {
  char text[INET6_ADDRSTRLEN] = {};
  if (family() == Family::kIpv4) {
    const auto v4 = As<sockaddr_in>(native());
    inet_ntop(AF_INET, &v4.sin_addr, text, sizeof text);
  } else if (family() == Family::kIpv6) {
    const auto v6 = As<sockaddr_in6>(native());
    inet_ntop(AF_INET6, &v6.sin6_addr, text, sizeof text);
    if (v6.sin6_scope_id != 0) {
      return std::string(text) + '%' + std::to_string(v6.sin6_scope_id);
    }
  } else if (size_ > kPathOffset) {
    const std::string path(As<sockaddr_un>(native()).sun_path,
                           size_ - kPathOffset);
    return path.substr(0, path[0] == '\0' ? path.size() : path.find('\0'));
  }
  return text;
}

std::uint16_t Address::port() const noexcept {
  static_assert(offsetof(sockaddr_in, sin_port) ==
                offsetof(sockaddr_in6, sin6_port));
  return family() == Family::kUnix ? 0
                                   : ntohs(As<sockaddr_in>(native()).sin_port);
}

std::string Address::ToString() const {
  std::string text = host();
  // As ss and netstat do. A message would otherwise end at the zero.
  std::ranges::replace(text, '\0', '@');
  if (family() == Family::kNone || family() == Family::kUnix) return text;
  if (family() == Family::kIpv6) text.insert(text.begin(), '['), text += ']';
  return text + ':' + std::to_string(port());
}

// Name resolution. getaddrinfo may take many seconds and cannot be interrupted.
// So with a limit it runs on a thread of its own, which the caller can abandon.
namespace internal {
namespace {

// Callers wait for a blocking thread first, so only abandoned lookups can come
// near this. It keeps a dead name server from filling the process with threads.
constexpr int kMostLookupThreads = 1024;
constinit std::atomic<int> lookup_threads = 0;

class Category final : public std::error_category {
 public:
  const char* name() const noexcept override { return "resolver"; }
  std::string message(int code) const override { return gai_strerror(code); }
};

struct Lookup {
  ~Lookup() {
    if (found) freeaddrinfo(found);
  }

  void Run() {
    const ErrnoSaver keep_errno;
    const NoCancelScope no_cancel;
    addrinfo hints = {};
    hints.ai_flags = AI_NUMERICSERV;
    hints.ai_socktype = SOCK_STREAM;
    const int code = getaddrinfo(host.c_str(), port.c_str(), &hints, &found);
    if (code != 0) error = {code, ResolverCategory()};
    if (code == EAI_SYSTEM && errno != 0) error = ErrorOf(-errno);
  }

  std::string host;
  std::string port;
  addrinfo* found = nullptr;
  std::error_code error;
  Countdown done{1};
  std::shared_ptr<Lookup> held_by_thread;
};

void RunOnThread(void* argument) {
  const auto lookup = std::move(static_cast<Lookup*>(argument)->held_by_thread);
  lookup->Run();
  lookup->done.Add(-1);
  --lookup_threads;
}

long RunWithLimit(const std::shared_ptr<Lookup>& lookup,
                  const WaitLimit& limit) {
  const ErrnoSaver keep_errno;
  lookup->held_by_thread = lookup;
  const int error =
      ++lookup_threads > kMostLookupThreads
          ? EAGAIN
          : os::StartDetachedThread(RunOnThread, lookup.get()).value();
  if (error != 0) {
    --lookup_threads;
    lookup->held_by_thread = nullptr;
    return -error;
  }
  return ResultOf(lookup->done.Wait(&limit, "a name to be resolved"));
}

}  // namespace
}  // namespace internal

const std::error_category& ResolverCategory() noexcept {
  static const internal::NoDestructor<internal::Category> category;
  return category.value;
}

IoResult<std::vector<Address>> Address::Resolve(std::string_view host, int port,
                                                const WaitLimit& limit) {
  if (const IoResult<Address> only = Parse(host, port)) {
    return std::vector{*only};
  }
  if (host.empty() || host.find('\0') != std::string_view::npos || port < 0 ||
      port > UINT16_MAX) {
    return internal::ErrorOf(-EINVAL);
  }
  const auto lookup = std::make_shared<internal::Lookup>();
  lookup->host = host;
  lookup->port = std::to_string(port);
  const bool may_give_up = limit.deadline() != internal::kNever ||
                           limit.stop_token().stop_possible();
  const long result = internal::BlockingCall(limit, [&] {
    return may_give_up ? RunWithLimit(lookup, limit) : (lookup->Run(), 0);
  });
  if (result < 0) return internal::ErrorOf(result);
  if (lookup->error) return lookup->error;

  std::vector<Address> addresses;
  for (const addrinfo* entry = lookup->found; entry; entry = entry->ai_next) {
    const IoResult<Address> address =
        FromNative({reinterpret_cast<const std::byte*>(entry->ai_addr),
                    entry->ai_addrlen});
    if (address && std::ranges::count(addresses, *address) == 0) {
      addresses.push_back(*address);
    }
  }
  if (addresses.empty()) return std::error_code(EAI_NONAME, ResolverCategory());
  return addresses;
}

}  // namespace weft
