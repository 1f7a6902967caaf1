#include "conformance/runner/expected_failures.h"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "conformance/script/text_file.h"

namespace weft::conformance {
namespace {

// The same for any case, either slash, and with or without the extension. The
// leading slash keeps "run/a" from matching "rerun/a".
std::string Normalize(std::string_view path) {
  const std::string plain =
      absl::StrReplaceAll(absl::AsciiStrToLower(path), {{"\\", "/"}});
  const std::string_view name = absl::StripSuffix(plain, ".weft");
  return absl::StrCat("/",
                      absl::StripPrefix(absl::StripPrefix(name, "./"), "/"));
}

}  // namespace

std::string ExpectedFailures::Load(const std::string& file,
                                   const std::vector<std::string>& known) {
  std::string error;
  const std::optional<std::string> text = ReadTextFile(file, error);
  if (!text) return error;
  const auto lines = SplitLines(file, *text, error);
  if (!lines) return error;
  int number = 0;
  for (const std::string_view line : *lines) {
    ++number;
    const std::string_view entry =
        absl::StripAsciiWhitespace(line.substr(0, line.find('#')));
    if (entry.empty()) continue;
    const std::string& ending = endings_.emplace_back(Normalize(entry));
    if (std::ranges::none_of(known, [&](const std::string& script) {
          return Normalize(script).ends_with(ending);
        })) {
      return absl::StrCat(file, ":", number, ": no script is named \"",
                          absl::Utf8SafeCEscape(entry), "\"");
    }
  }
  return "";
}

bool ExpectedFailures::Has(const std::string& script) const {
  const std::string path = Normalize(script);
  return std::ranges::any_of(endings_, [&](const std::string& ending) {
    return path.ends_with(ending);
  });
}

}  // namespace weft::conformance
