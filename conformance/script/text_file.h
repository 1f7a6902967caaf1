// Text files as editors save them.

#ifndef WEFT_CONFORMANCE_SCRIPT_TEXT_FILE_H_
#define WEFT_CONFORMANCE_SCRIPT_TEXT_FILE_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace weft::conformance {

// On failure each sets `error` to "FILE:LINE: cause", or "FILE: cause".

// Reads no further than one byte past kMaxScriptBytes.
std::optional<std::string> ReadTextFile(const std::string& file,
                                        std::string& error);

// Takes UTF-8 with or without a byte order mark, and any line ending.
std::optional<std::vector<std::string>> SplitLines(std::string_view file,
                                                   std::string_view text,
                                                   std::string& error);

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_SCRIPT_TEXT_FILE_H_
