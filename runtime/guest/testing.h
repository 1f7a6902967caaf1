// A guest fiber for tests, with a C++ body and a fence below its context.

#ifndef WEFT_RUNTIME_GUEST_TESTING_H_
#define WEFT_RUNTIME_GUEST_TESTING_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "weft/guest.h"
#include "weft/sce_fiber.h"

namespace weft::guest {

inline constexpr std::size_t kRoomyContext = 128 << 10;

inline bool Contains(std::span<const std::byte> memory, const void* address) {
  return reinterpret_cast<std::uintptr_t>(address) -
             reinterpret_cast<std::uintptr_t>(memory.data()) <
         memory.size();
}

// Unlike a local's address, this is on the real stack under a sanitizer too.
WEFT_OPAQUE inline void* StackPosition() {
  asm volatile("");
  return __builtin_frame_address(0);
}

// Touches `bytes` of stack.
WEFT_OPAQUE inline void UseStack(std::size_t bytes) {
  volatile char block[1024];
  for (volatile char& byte : block) byte = 1;
  if (bytes > sizeof block) UseStack(bytes - sizeof block);
  block[0] = 0;
}

class FencedContext {
 public:
  explicit FencedContext(std::size_t size)
      : blocks_((kFenceBytes + size) / sizeof(Block)) {
    std::ranges::fill(bytes(), kPaint);
  }

  std::span<std::byte> memory() { return bytes().subspan(kFenceBytes); }
  bool FenceIsIntact() {
    return std::ranges::count(bytes().first(kFenceBytes), kPaint) ==
           std::ptrdiff_t{kFenceBytes};
  }

 private:
  static constexpr std::size_t kFenceBytes = 16 << 10;
  static constexpr std::byte kPaint{0xaa};
  struct alignas(16) Block {
    std::byte bytes[16];
  };

  std::span<std::byte> bytes() {
    return std::as_writable_bytes(std::span(blocks_));
  }

  std::vector<Block> blocks_;
};

class TestFiber {
 public:
  // A `context_size` of 0 makes it context-less.
  explicit TestFiber(std::function<void()> body,
                     std::size_t context_size = kRoomyContext,
                     const char* name = "test")
      : body_(std::move(body)), context_(context_size) {
    EXPECT_EQ(Initialize(name), SCE_OK);
  }
  ~TestFiber() { sceFiberFinalize(&fiber_); }

  std::int32_t Initialize(const char* name = "test") {
    return _sceFiberInitializeImpl(
        &fiber_, name, Entry, reinterpret_cast<std::uintptr_t>(this),
        context().empty() ? nullptr : context().data(), context().size(),
        nullptr, 0);
  }
  std::int32_t Run(std::uint64_t* out = nullptr) {
    return sceFiberRun(&fiber_, 0, out);
  }

  SceFiber* get() { return &fiber_; }
  std::span<std::byte> context() { return context_.memory(); }
  bool FenceIsIntact() { return context_.FenceIsIntact(); }
  void DamageSignature() { context()[0] = std::byte{0}; }

  std::optional<FiberInfo> Listed() {
    for (const FiberInfo& info : ListFibers()) {
      if (info.fiber == &fiber_) return info;
    }
    return std::nullopt;
  }

 private:
  static void WEFT_SCE_ABI Entry(std::uint64_t self, std::uint64_t /*value*/) {
    reinterpret_cast<TestFiber*>(self)->body_();
  }

  SceFiber fiber_;
  std::function<void()> body_;
  FencedContext context_;
};

inline void Suspend(std::uint64_t value = 0) {
  sceFiberReturnToThread(value, nullptr);
}

inline void WEFT_SCE_ABI SuspendForever(std::uint64_t, std::uint64_t) {
  for (;;) Suspend();
}

// An address that stands for a fiber. No memory need be there.
inline SceFiber* FakeAddress(std::size_t index) {
  return reinterpret_cast<SceFiber*>((index + 1) * SCE_FIBER_ALIGNMENT);
}

inline std::int32_t InitializeContextless(SceFiber* fiber) {
  return _sceFiberInitializeImpl(fiber, "idle", SuspendForever, 0, nullptr, 0,
                                 nullptr, 0);
}

}  // namespace weft::guest

#endif  // WEFT_RUNTIME_GUEST_TESTING_H_
