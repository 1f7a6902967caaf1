// The format is in the Linux Standard Base, under "Exception Frames", and the
// instructions are in section 6.4.2 of DWARF 5.

#include "runtime/backtrace/unwind_table_linux.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <optional>
#include <string_view>

#include "arch/unwind_registers.h"
#include "weft/arch/attributes.h"

namespace weft::internal {

struct TableBases {
  std::uintptr_t text, data, function;
};
// Gives the entry (FDE) that covers `pc`. 32-bit Arm has other tables.
WEFT_OPTIONAL_FUNCTION(const char*, FindTableEntry, "_Unwind_Find_FDE",
                       std::uintptr_t pc, TableBases* bases);

namespace {

// Reads one entry of a table, which begins with its length.
class Cursor {
 public:
  explicit Cursor(const char* entry) : next_(entry) {
    const auto length = Fixed<std::uint32_t>();
    end_ = next_ + length;
  }

  const char* position() const { return next_; }
  bool has_more() const { return next_ < end_; }
  void Skip(std::size_t bytes) { next_ += bytes; }

  template <typename T>
  T Fixed() {
    T value;
    std::memcpy(&value, next_, sizeof value);
    Skip(sizeof value);
    return value;
  }
  std::uint8_t Byte() { return Fixed<std::uint8_t>(); }
  std::uintptr_t Unsigned() { return Leb128(false); }
  std::intptr_t Signed() { return static_cast<std::intptr_t>(Leb128(true)); }

  std::string_view Text() {
    const std::string_view text = next_;
    Skip(text.size() + 1);
    return text;
  }

  // The low bits of a pointer's encoding give its size.
  void SkipPointer(std::uint8_t encoding) {
    const int format = encoding & 7;
    if (format == 1) {
      Unsigned();
    } else {
      Skip(format == 0 ? sizeof(void*) : std::size_t{1} << (format - 1));
    }
  }

 private:
  std::uintptr_t Leb128(bool is_signed) {
    std::uint64_t value = 0;
    for (int shift = 7;; shift += 7) {
      const std::uint8_t byte = Byte();
      value |= std::uint64_t{byte & 0x7fU} << (shift - 7);
      if (shift >= 64) return value;
      if (byte & 0x80) continue;
      return is_signed && (byte & 0x40) ? value | UINT64_MAX << shift : value;
    }
  }

  const char* next_;
  const char* end_;
};

// Runs a function's unwind instructions up to one of its addresses.
class Interpreter {
 public:
  Interpreter(std::uintptr_t function, std::uintptr_t pc)
      : location_(function), pc_(pc) {
    rule_.function = function;
  }

  std::optional<UnwindRule> Run(Cursor entry) {
    // What several functions share is in a common entry (CIE).
    const char* const origin = entry.position();
    Cursor common(origin - entry.Fixed<std::uint32_t>());
    common.Skip(4);
    const std::uint8_t version = common.Byte();
    const std::string_view extensions = common.Text();
    code_unit_ = common.Unsigned();
    data_unit_ = common.Signed();
    return_register_ = version == 1 ? common.Byte() : common.Unsigned();
    const bool is_extended = extensions.starts_with('z');
    const std::uint8_t encoding =
        is_extended ? ReadExtensions(extensions, common) : 0;
    entry.SkipPointer(encoding);  // The function's address,
    entry.SkipPointer(encoding);  // and its length.
    if (is_extended) entry.Skip(entry.Unsigned());

    if (!RunAll(common)) return std::nullopt;
    initial_ = rule_;
    if (!RunAll(entry)) return std::nullopt;
    return rule_;
  }

 private:
  using Base = UnwindRule::Base;
  using Place = UnwindRule::Place;

  // Gives the encoding of the pointers in the function's entry.
  static std::uint8_t ReadExtensions(std::string_view letters, Cursor& common) {
    const std::size_t size = common.Unsigned();
    Cursor data = common;
    common.Skip(size);
    for (const char letter : letters) {
      if (letter == 'R') return data.Byte();
      if (letter == 'L') data.Skip(1);
      if (letter == 'P') data.SkipPointer(data.Byte());
    }
    return 0;
  }

  bool RunAll(Cursor& code) {
    while (code.has_more() && location_ <= pc_) {
      if (!RunOne(code)) return false;
    }
    return true;
  }

  // False for an instruction that compilers do not emit.
  bool RunOne(Cursor& code) {
    const std::uint8_t byte = code.Byte();
    // Three instructions have their operand in the low bits.
    const std::uint8_t low = byte & 0x3f;
    switch (byte == low ? byte : byte - low) {
      case 0x40:  // advance_loc
        return Advance(low);
      case 0x02:  // advance_loc1
        return Advance(code.Byte());
      case 0x03:  // advance_loc2
        return Advance(code.Fixed<std::uint16_t>());
      case 0x04:  // advance_loc4
        return Advance(code.Fixed<std::uint32_t>());
      case 0x80:    // offset
      case 0x05:    // offset_extended
      case 0x11: {  // offset_extended_sf
        Place& place = PlaceOf(rule_, byte == low ? code.Unsigned() : low);
        place = {Place::Kind::kInFrame,
                 Offset(code, byte == 0x11) * data_unit_};
        return true;
      }
      case 0xc0:    // restore
      case 0x06: {  // restore_extended
        const std::uintptr_t number = byte == low ? code.Unsigned() : low;
        PlaceOf(rule_, number) = PlaceOf(initial_, number);
        return true;
      }
      case 0x08:  // same_value
        PlaceOf(rule_, code.Unsigned()) = {};
        return true;
      case 0x07:  // undefined
        PlaceOf(rule_, code.Unsigned()) = {Place::Kind::kLost};
        return true;
      case 0x09:  // register
      case 0x14:  // val_offset
      case 0x15:  // val_offset_sf
        PlaceOf(rule_, code.Unsigned()) = {Place::Kind::kLost};
        code.Unsigned();
        return true;
      case 0x10:  // expression
      case 0x16:  // val_expression
        PlaceOf(rule_, code.Unsigned()) = {Place::Kind::kLost};
        code.Skip(code.Unsigned());
        return true;
      case 0x0a:  // remember_state
        if (depth_ == std::size(remembered_)) return false;
        remembered_[depth_++] = rule_;
        return true;
      case 0x0b:  // restore_state
        if (depth_ == 0) return false;
        rule_ = remembered_[--depth_];
        return true;
      case 0x0d:  // def_cfa_register
        SetBase(code.Unsigned());
        return true;
      case 0x0c:  // def_cfa
        SetBase(code.Unsigned());
        [[fallthrough]];
      case 0x0e:  // def_cfa_offset
        rule_.offset = Offset(code, false);
        return true;
      case 0x12:  // def_cfa_sf
        SetBase(code.Unsigned());
        [[fallthrough]];
      case 0x13:  // def_cfa_offset_sf
        rule_.offset = Offset(code, true) * data_unit_;
        return true;
      case 0x0f:  // def_cfa_expression
        rule_.base = Base::kOther;
        code.Skip(code.Unsigned());
        return true;
      case 0x2e:  // GNU_args_size
        code.Unsigned();
        return true;
      case 0x00:  // nop
      case 0x2d:  // AARCH64_negate_ra_state
        return true;
      default:
        return false;
    }
  }

  static std::intptr_t Offset(Cursor& code, bool is_signed) {
    return is_signed ? code.Signed()
                     : static_cast<std::intptr_t>(code.Unsigned());
  }

  bool Advance(std::uintptr_t units) {
    location_ += units * code_unit_;
    return true;
  }

  void SetBase(std::uintptr_t number) {
    rule_.base = Base::kOther;
    if (number == arch::kDwarf.sp) rule_.base = Base::kStackPointer;
    if (number == arch::kDwarf.fp) rule_.base = Base::kFramePointer;
  }

  Place& PlaceOf(UnwindRule& rule, std::uintptr_t number) {
    if (number == return_register_) return rule.return_address;
    if (number == arch::kDwarf.sp) return rule.sp;
    return number == arch::kDwarf.fp ? rule.fp : ignored_;
  }

  std::uintptr_t location_;
  const std::uintptr_t pc_;
  std::uintptr_t code_unit_ = 0;
  std::intptr_t data_unit_ = 0;
  std::uintptr_t return_register_ = 0;
  UnwindRule rule_, initial_, remembered_[4];
  std::size_t depth_ = 0;
  Place ignored_;
};

}  // namespace

std::optional<UnwindRule> FindUnwindRule(std::uintptr_t pc) noexcept {
  TableBases bases = {};
  const char* entry = FindTableEntry ? FindTableEntry(pc, &bases) : nullptr;
  if (!entry) return std::nullopt;
  return Interpreter(bases.function, pc).Run(Cursor(entry));
}

}  // namespace weft::internal
