// Text to Script.

#ifndef WEFT_CONFORMANCE_SCRIPT_PARSER_H_
#define WEFT_CONFORMANCE_SCRIPT_PARSER_H_

#include <optional>
#include <string>
#include <string_view>

#include "conformance/script/script.h"

namespace weft::conformance {

// On failure `error` is "FILE:LINE: cause", or "FILE: cause".
std::optional<Script> ParseScript(std::string_view file, std::string_view text,
                                  std::string& error);

// Reads no further than the size limit.
std::optional<Script> LoadScript(const std::string& file, std::string& error);

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_SCRIPT_PARSER_H_
