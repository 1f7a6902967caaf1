// Chooses between Boost.Asio and standalone Asio, for weft/asio.h. Each gets an
// inline namespace, so that the files of one program may differ.

#ifndef WEFT_INTERNAL_ASIO_FLAVOR_H_
#define WEFT_INTERNAL_ASIO_FLAVOR_H_

// Standalone Asio's own headers define the macro.
#if defined(ASIO_STANDALONE) || !__has_include(<boost/asio/post.hpp>)

#include <asio/any_io_executor.hpp>
#include <asio/associated_executor.hpp>
#include <asio/async_result.hpp>
#include <asio/cancellation_signal.hpp>
#include <asio/detail/throw_error.hpp>
#include <asio/dispatch.hpp>
#include <asio/error.hpp>
#include <asio/post.hpp>
#include <asio/recycling_allocator.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <system_error>

#define WEFT_ASIO_FLAVOR standalone_asio
#define WEFT_ASIO_NAMESPACE asio

namespace weft::internal {
using AsioError = std::error_code;
}  // namespace weft::internal

#else

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/detail/throw_error.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/recycling_allocator.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>

#define WEFT_ASIO_FLAVOR boost_asio
#define WEFT_ASIO_NAMESPACE boost::asio

namespace weft::internal {
namespace asio = boost::asio;
using AsioError = boost::system::error_code;
}  // namespace weft::internal

#endif

#endif  // WEFT_INTERNAL_ASIO_FLAVOR_H_
