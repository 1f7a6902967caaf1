// The words of the text form, shared by the parser and the printers. Each table
// is in the order of the enumeration that it spells.

#ifndef WEFT_CONFORMANCE_SCRIPT_VOCABULARY_H_
#define WEFT_CONFORMANCE_SCRIPT_VOCABULARY_H_

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "conformance/script/script.h"

namespace weft::conformance {

// The fields of a call or an outcome.
struct Shape {
  std::vector<Key> positional = {};
  std::vector<Key> named = {};  // Written key=value, and optional.
};

struct VerbSyntax {
  std::string_view spelling;
  std::string_view export_name;  // Empty unless the verb is an export.
  Shape arguments = {};
  std::vector<Key> results = {};  // The named fields of an OK.
};

struct KeySyntax {
  enum Takes { kWordsOnly, kNumber, kFiber, kAddress, kThread, kText };

  std::string_view spelling;
  Takes takes;
  std::vector<Word> words = {};
  // The largest number, or the largest misalignment of an address.
  uint64_t limit = std::numeric_limits<uint64_t>::max();
};

const std::vector<VerbSyntax>& Verbs();
const VerbSyntax& SyntaxOf(Verb verb);
const KeySyntax& SyntaxOf(Key key);

inline constexpr std::string_view kWordSpellings[] = {
    "null",    "misaligned", "given",          "unknown",  "none", "partial",
    "context", "object",     "zero",           "nearest",  "up",   "down",
    "kept",    "flushed",    "entry-returned", "overflow", "any"};
inline constexpr std::string_view kEvidenceSpellings[] = {"measured", "agreed",
                                                          "choice"};

// OK, then the errors from kErrorBase + 1.
inline constexpr std::string_view kCodeSpellings[] = {
    "OK", "NULL", "ALIGNMENT", "RANGE", "INVALID", "PERMISSION", "STATE"};
inline constexpr uint32_t kErrorBase = 0x80590000;

inline std::string_view Spelling(Word word) {
  return kWordSpellings[static_cast<size_t>(word)];
}
inline std::string_view Spelling(Evidence evidence) {
  return kEvidenceSpellings[static_cast<size_t>(evidence)];
}

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_SCRIPT_VOCABULARY_H_
