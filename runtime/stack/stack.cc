#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <set>

#include "weft/internal/stack_record.h"

namespace weft::internal {
namespace {

constexpr std::size_t kGuardBytes = 64 << 10;
std::mutex mutex;
auto& live = *new std::set<StackRecord*>;

StackRecord* Register(std::byte* limit, std::size_t size, std::uint32_t guard) {
  std::lock_guard lock(mutex);
  return *live.insert(new StackRecord{{}, limit, limit + size, nullptr, guard})
              .first;
}

}  // namespace

StackRecord* AcquireStack(std::size_t size, std::error_code& error) noexcept {
  const std::size_t page = getpagesize();
  size = (size + page - 1) / page * page;
  auto* base =
      static_cast<std::byte*>(mmap(nullptr, kGuardBytes + size, PROT_NONE,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (size == 0 || base == MAP_FAILED ||
      mprotect(base + kGuardBytes, size, PROT_READ | PROT_WRITE) != 0) {
    error.assign(size == 0 ? EINVAL : errno, std::generic_category());
    if (base != MAP_FAILED) munmap(base, kGuardBytes + size);
    return nullptr;
  }
  return Register(base + kGuardBytes, size, kGuardBytes);
}

StackRecord* BorrowStack(std::span<std::byte> memory,
                         std::error_code& error) noexcept {
  if (memory.size() < 512) {
    error = std::make_error_code(std::errc::invalid_argument);
    return nullptr;
  }
  return Register(memory.data(), memory.size(), 0);
}

void ReleaseStack(StackRecord* stack) noexcept {
  const arch::StackExtent extent = stack->extent();
  if (stack->guard_bytes != 0) munmap(extent.guard, extent.top - extent.guard);
  std::lock_guard lock(mutex);
  live.erase(stack);
  delete stack;
}

void ForEachStack(const Tenant& tenant, void (*visit)(StackRecord&, void*),
                  void* argument) {
  for (StackRecord* stack : live) {
    if (stack->tenant == &tenant) visit(*stack, argument);
  }
}

}  // namespace weft::internal
