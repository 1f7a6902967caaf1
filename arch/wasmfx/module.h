// A small WebAssembly module that holds every stack-switching instruction that
// Weft uses.
//
// Clang cannot emit these instructions, and the linker and optimizer that come
// with Emscripten cannot read them. So the program carries this module as data
// and has the engine compile it. In the text format it reads:
//
//   (module
//     (type $body (func))
//     (type $continuation (cont $body))
//     (import "weft" "start" (func $start (type $body)))
//     (table $slots 0 (ref null $continuation))
//     (tag $pause)
//     (global $discarding (mut i32) (i32.const 0))
//     (elem declare func $start)
//     ;; and the four exported functions, which are spelled out below
//   )

#ifndef WEFT_ARCH_WASMFX_MODULE_H_
#define WEFT_ARCH_WASMFX_MODULE_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

namespace weft::arch::wasmfx::encoding {

template <std::size_t kSize>
using Bytes = std::array<std::uint8_t, kSize>;

// Concatenates single bytes and runs of them.
constexpr Bytes<1> Join(int byte) { return {static_cast<std::uint8_t>(byte)}; }

template <std::size_t kSize>
constexpr Bytes<kSize> Join(Bytes<kSize> bytes) {
  return bytes;
}

constexpr auto Join(auto first, auto second, auto... others) {
  const auto head = Join(first);
  const auto tail = Join(second, others...);
  Bytes<sizeof head + sizeof tail> all = {};
  std::ranges::copy(tail, std::ranges::copy(head, all.begin()).out);
  return all;
}

// Puts the length in bytes first.
constexpr auto Sized(auto... parts) {
  const auto all = Join(parts...);
  static_assert(sizeof all < 128, "the length must fit one byte of LEB128");
  return Join(sizeof all, all);
}

// Puts the number of items first.
constexpr auto Vector(auto... items) {
  return Join(sizeof...(items), items...);
}

constexpr auto Section(int id, auto... items) {
  return Join(id, Sized(Vector(items...)));
}

template <std::size_t kSize>
constexpr auto Name(const char (&text)[kSize]) {
  Bytes<kSize - 1> name = {};
  std::copy_n(text, name.size(), name.begin());
  return Sized(name);
}

// From the binary format of WebAssembly 3.0 and of the proposal.
enum Code : std::uint8_t {
  kTypeSection = 1,
  kImportSection = 2,
  kFunctionSection = 3,
  kTableSection = 4,
  kGlobalSection = 6,
  kExportSection = 7,
  kElementSection = 9,
  kCodeSection = 10,
  kTagSection = 13,

  kNoResult = 0x40,
  kCont = 0x5d,
  kFunc = 0x60,
  kRefNull = 0x63,
  kI32 = 0x7f,

  kFunctionKind = 0,
  kNoMaximum = 0,
  kTagAttribute = 0,
  kOnLabel = 0,
  kMutable = 1,
  kDeclarative = 3,

  kUnreachable = 0x00,
  kBlock = 0x02,
  kIf = 0x04,
  kEnd = 0x0b,
  kCall = 0x10,
  kDrop = 0x1a,
  kLocalGet = 0x20,
  kGlobalGet = 0x23,
  kGlobalSet = 0x24,
  kTableGet = 0x25,
  kTableSet = 0x26,
  kI32Const = 0x41,
  kI32GeU = 0x4f,
  kI32Add = 0x6a,
  kNull = 0xd0,
  kRefFunc = 0xd2,
  kContNew = 0xe0,
  kSuspend = 0xe2,
  kResume = 0xe3,
};
inline constexpr auto kHeader = Join(0, 'a', 's', 'm', 1, 0, 0, 0);
inline constexpr auto kTableGrow = Join(0xfc, 15);
inline constexpr auto kTableSize = Join(0xfc, 16);

// What the module declares, by index.
enum Type : std::uint8_t { kBody, kContinuation, kTakesSlot, kGivesPaused };
enum Function : std::uint8_t { kStart, kCreate, kEnter, kLeave, kDiscard };
enum OnlyOne : std::uint8_t { kSlots = 0, kPause = 0, kDiscarding = 0 };
inline constexpr auto kSlot = Join(kLocalGet, 0);

// A function's code, with no locals but its parameter.
constexpr auto Define(auto... code) { return Sized(Vector(), code..., kEnd); }

// clang-format off
inline constexpr auto kCreateCode = Define(
    kSlot, kTableSize, kSlots, kI32GeU,
    kIf, kNoResult,
      kNull, kContinuation, kSlot, kI32Const, 1, kI32Add, kTableGrow, kSlots,
      kDrop,
    kEnd,
    kSlot, kRefFunc, kStart, kContNew, kContinuation, kTableSet, kSlots);

// A continuation can be resumed once, and each suspension gives the next. One
// that returns leaves its slot empty.
inline constexpr auto kEnterCode = Define(
    kSlot,
    kBlock, kGivesPaused,
      kSlot, kTableGet, kSlots,
      kResume, kContinuation, Vector(Join(kOnLabel, kPause, 0)),
      kNull, kContinuation,
    kEnd,
    kTableSet, kSlots);

inline constexpr auto kLeaveCode = Define(
    kSuspend, kPause,
    kGlobalGet, kDiscarding,
    kIf, kNoResult,
      kI32Const, 0, kGlobalSet, kDiscarding,
      kUnreachable,
    kEnd);

inline constexpr auto kDiscardCode = Define(
    kI32Const, 1, kGlobalSet, kDiscarding,
    kSlot, kCall, kEnter);

inline constexpr auto kModule = Join(
    kHeader,
    Section(kTypeSection,
            Join(kFunc, Vector(), Vector()),
            Join(kCont, kBody),
            Join(kFunc, Vector(kI32), Vector()),
            Join(kFunc, Vector(), Vector(Join(kRefNull, kContinuation)))),
    Section(kImportSection,
            Join(Name("weft"), Name("start"), kFunctionKind, kBody)),
    Section(kFunctionSection, kTakesSlot, kTakesSlot, kBody, kTakesSlot),
    Section(kTableSection, Join(kRefNull, kContinuation, kNoMaximum, 0)),
    Section(kTagSection, Join(kTagAttribute, kBody)),
    Section(kGlobalSection, Join(kI32, kMutable, kI32Const, 0, kEnd)),
    Section(kExportSection,
            Join(Name("create"), kFunctionKind, kCreate),
            Join(Name("resume"), kFunctionKind, kEnter),
            Join(Name("suspend"), kFunctionKind, kLeave),
            Join(Name("discard"), kFunctionKind, kDiscard)),
    Section(kElementSection, Join(kDeclarative, kFunctionKind, Vector(kStart))),
    Section(kCodeSection, kCreateCode, kEnterCode, kLeaveCode, kDiscardCode));
// clang-format on

}  // namespace weft::arch::wasmfx::encoding

#endif  // WEFT_ARCH_WASMFX_MODULE_H_
