// Registers that a caller may leave for its callee to save. On AArch64 these
// are SME's ZA array: a function that uses it only notes where it wants it
// saved, and the first callee that needs ZA does so. A switch must be such a
// callee.

#ifndef WEFT_ARCH_LAZY_STATE_H_
#define WEFT_ARCH_LAZY_STATE_H_

#include <cstdint>

namespace weft::arch {

#ifdef __aarch64__

class LazyState {
 public:
  // Until this is called, the CPU is taken to have no such registers.
  void Detect() noexcept;

  // If so, the switch needs a real call, around which the compiler arranges for
  // the save and leaves streaming mode.
  bool IsLive() const noexcept {
    if (!has_sme_) return false;
    std::uint64_t svcr;
    asm volatile("mrs %0, s3_3_c4_c2_2" : "=r"(svcr));
    return svcr != 0;
  }

  // Saves the registers where a caller has asked, and turns them off.
  void Save() const noexcept;

 private:
  bool has_sme_ = false;
};

#else

struct LazyState {
  void Detect() noexcept {}
  bool IsLive() const noexcept { return false; }
  void Save() const noexcept {}
};

#endif

}  // namespace weft::arch

#endif  // WEFT_ARCH_LAZY_STATE_H_
