#include "conformance/script/text_file.h"

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "conformance/script/script.h"

namespace weft::conformance {

std::optional<std::string> ReadTextFile(const std::string& file,
                                        std::string& error) {
  std::string text(kMaxScriptBytes + 1, '\0');
  std::FILE* stream = std::fopen(file.c_str(), "rb");
  if (stream != nullptr) {
    text.resize(std::fread(text.data(), 1, text.size(), stream));
  }
  const bool failed = stream == nullptr || std::ferror(stream) != 0;
  if (failed) error = absl::StrCat(file, ": ", std::strerror(errno));
  if (stream != nullptr) std::fclose(stream);
  if (failed) return std::nullopt;
  return text;
}

std::optional<std::vector<std::string>> SplitLines(std::string_view file,
                                                   std::string_view text,
                                                   std::string& error) {
  if (text.size() > kMaxScriptBytes) {
    error =
        absl::StrCat(file, ": past the limit of ", kMaxScriptBytes, " bytes");
    return std::nullopt;
  }
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  constexpr std::string_view kDosEndOfFile = "\x1a";
  text =
      absl::StripSuffix(absl::StripPrefix(text, kByteOrderMark), kDosEndOfFile);
  std::vector<std::string> lines = absl::StrSplit(
      absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}}), '\n');
  for (size_t i = 0; i < lines.size(); ++i) {
    if (!absl::StrContains(lines[i], '\0')) continue;
    error = absl::StrCat(file, ":", i + 1,
                         ": a NUL byte, as in UTF-16: save the file as UTF-8");
    return std::nullopt;
  }
  return lines;
}

}  // namespace weft::conformance
