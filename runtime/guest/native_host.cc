#include "runtime/guest/native_host.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include "runtime/base/debug_layout.h"
#include "runtime/base/sanitizers.h"
#include "runtime/base/valgrind.h"
#include "runtime/guest/debugging.h"
#include "runtime/guest/description.h"
#include "runtime/guest/host_stack.h"
#include "runtime/guest/record.h"
#include "runtime/guest/record_pool.h"
#include "runtime/guest/rules.h"
#include "weft/internal/switch.h"
#include "weft/sce_fiber.h"

namespace weft::guest::internal {

namespace asan = ::weft::internal::asan;
namespace valgrind = ::weft::internal::valgrind;

constinit Library native_library(kDetailsType<NativeDetails>);

void NativeHost::Fill(Address address, std::uint64_t count,
                      std::uint64_t word) {
  std::fill_n(ToPointer<std::uint64_t>(address), count, word);
}

// The scan ends among a fiber's frames, and the fiber may be running.
WEFT_UNSANITIZED std::uint64_t NativeHost::CountEqual(Address address,
                                                      std::uint64_t most,
                                                      std::uint64_t word) {
  const valgrind::Muted muted;
  const auto* const words = ToPointer<const volatile std::uint64_t>(address);
  std::uint64_t count = 0;
  while (count < most && words[count] == word) ++count;
  return count;
}

void NativeHost::StoreInfo(Address address, const Description& description,
                           std::uint64_t margin) {
  SceFiberInfo& info = *ToPointer<SceFiberInfo>(address);
  info.entry = ToEntry(description.entry);
  info.argOnInitialize = description.argument;
  info.addrContext = ToPointer<void>(description.context);
  info.sizeContext = description.context_size;
  std::memcpy(info.name, description.name.data(), sizeof info.name);
  info.sizeContextMargin = margin;
}

// The memory may hold the frames of a fiber that the guest never finalized.
void NativeHost::TellTools(Address context, std::uint64_t size) {
  auto* const start = ToPointer<std::byte>(context);
  if (asan::Unpoison) asan::Unpoison(start, static_cast<std::size_t>(size));
  valgrind::Allow(start, start + size, valgrind::Contents::kDefined);
}

void NativeHost::FreeHostResources(Record& record) {
  // Any use of guest fibers links this function, and so the debugger's table.
  weft::internal::KeepLinked(weft_debug_guests);
  NativeDetails& details = NativeDetailsOf(record);
  AbandonHostCalls(details.host_calls);
  weft::internal::Retire(std::exchange(details.annotation, nullptr));
}

}  // namespace weft::guest::internal
