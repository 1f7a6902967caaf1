// WebAssembly always rounds to nearest and keeps denormals, so its back ends
// have no floating-point control to switch.

#ifndef WEFT_ARCH_WASM_FP_CONTROL_H_
#define WEFT_ARCH_WASM_FP_CONTROL_H_

namespace weft::arch {

struct FpControl {};

inline constexpr FpControl kDefaultFpControl;
inline constexpr FpControl kFlushingFpControl;

inline FpControl CurrentFpControl() noexcept { return {}; }

inline void SetFpControl(const FpControl&) noexcept {}

inline FpControl& FpControlOf(void*) noexcept {
  static FpControl none;
  return none;
}

}  // namespace weft::arch

#endif  // WEFT_ARCH_WASM_FP_CONTROL_H_
