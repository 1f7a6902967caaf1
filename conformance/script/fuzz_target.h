// What must hold for any bytes given to the parser.

#ifndef WEFT_CONFORMANCE_SCRIPT_FUZZ_TARGET_H_
#define WEFT_CONFORMANCE_SCRIPT_FUZZ_TARGET_H_

#include <optional>
#include <string>
#include <string_view>

#include "conformance/script/parser.h"
#include "conformance/script/printer.h"
#include "conformance/script/script.h"

namespace weft::conformance {

// Either `text` is refused in one line, or its printed form reads back the
// same.
inline bool ParserIsSoundOn(std::string_view text) {
  std::string error;
  const std::optional<Script> script = ParseScript("f", text, error);
  if (!script) {
    return error.starts_with("f:") && error.find('\n') == std::string::npos;
  }
  const std::string printed = PrintScript(*script);
  const std::optional<Script> again = ParseScript("f", printed, error);
  return again && PrintScript(*again) == printed;
}

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_SCRIPT_FUZZ_TARGET_H_
