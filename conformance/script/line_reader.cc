#include "conformance/script/line_reader.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "conformance/script/script.h"
#include "conformance/script/vocabulary.h"

namespace weft::conformance {
namespace {

// Text copied from a web page is often spaced with these.
constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

size_t BlankLength(std::string_view text) {
  if (text.starts_with(kNoBreakSpace)) return kNoBreakSpace.size();
  return !text.empty() && absl::ascii_isblank(text[0]) ? 1 : 0;
}

size_t PunctuationLength(std::string_view text) {
  if (text.starts_with("->")) return 2;
  return text[0] == ':' || text[0] == '=' || text[0] == '+' ? 1 : 0;
}

// Runs to the end of the line when the closing quote is missing.
size_t QuotedLength(std::string_view text) {
  size_t end = 1;
  while (end < text.size() && text[end] != '"') {
    end += text[end] == '\\' ? 2 : 1;
  }
  return std::min(end + 1, text.size());
}

size_t TokenLength(std::string_view text) {
  if (text.empty() || text[0] == '#') return 0;
  if (text[0] == '"') return QuotedLength(text);
  if (size_t length = PunctuationLength(text)) return length;
  size_t end = 1;
  while (end < text.size() && text[end] != '#' &&
         BlankLength(text.substr(end)) == 0 &&
         PunctuationLength(text.substr(end)) == 0) {
    ++end;
  }
  return end;
}

std::string Describe(const KeySyntax& syntax) {
  static constexpr std::string_view kTakes[] = {
      "",
      "a number",
      "a declared fiber",
      "a declared fiber",
      "a declared thread",
      "text in straight double quotes"};
  std::vector<std::string_view> choices;
  if (syntax.takes != KeySyntax::kWordsOnly) {
    choices.push_back(kTakes[syntax.takes]);
  }
  for (Word word : syntax.words) choices.push_back(Spelling(word));
  return absl::StrCat(absl::StrJoin(choices, " or "), " for the ",
                      syntax.spelling);
}

}  // namespace

std::string_view LineReader::Peek() {
  while (size_t blank = BlankLength(rest_)) rest_.remove_prefix(blank);
  return rest_.substr(0, TokenLength(rest_));
}

std::string_view LineReader::Next() {
  const std::string_view token = Peek();
  rest_.remove_prefix(token.size());
  return token;
}

bool LineReader::Accept(std::string_view keyword) {
  if (!absl::EqualsIgnoreCase(Peek(), keyword)) return false;
  Next();
  return true;
}

void LineReader::Expect(std::string_view keyword) {
  if (!Accept(keyword)) FailExpecting(absl::StrCat("'", keyword, "'"));
}

std::string_view LineReader::Rest() {
  Peek();
  const std::string_view text = rest_.substr(0, rest_.find('#'));
  rest_ = {};
  return absl::StripTrailingAsciiWhitespace(text);
}

std::optional<uint64_t> LineReader::AcceptNumber() {
  std::string_view digits = Peek();
  const bool hex = absl::StartsWithIgnoreCase(digits, "0x");
  if (hex) digits.remove_prefix(2);
  uint64_t number = 0;
  const char* end = digits.data() + digits.size();
  const auto result =
      std::from_chars(digits.data(), end, number, hex ? 16 : 10);
  if (result.ec == std::errc::result_out_of_range) {
    FailExpecting("a number that fits in 64 bits");
  }
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  Next();
  return number;
}

ActorId LineReader::AcceptActor() {
  const std::string_view name = Peek();
  for (size_t id = 0; id < actors_.size(); ++id) {
    if (absl::EqualsIgnoreCase(name, actors_[id].name)) {
      Next();
      return static_cast<ActorId>(id);
    }
  }
  return kNoActor;
}

void LineReader::ReadValue(Key key, Fields& fields) {
  const KeySyntax& syntax = SyntaxOf(key);
  for (Word word : syntax.words) {
    if (Accept(Spelling(word))) {
      fields[key] = Value::Of(word);
      return;
    }
  }
  switch (syntax.takes) {
    case KeySyntax::kWordsOnly:
      break;
    case KeySyntax::kNumber:
      if (const std::optional<uint64_t> number = AcceptNumber()) {
        fields[key] = Value::Number(*number);
        if (*number <= syntax.limit) return;
        Fail(absl::StrCat(syntax.spelling, " ", *number,
                          " is past the limit of ", syntax.limit));
      }
      break;
    case KeySyntax::kFiber:
    case KeySyntax::kAddress:
    case KeySyntax::kThread:
      fields[key] = ReadActorValue(key);
      break;
    case KeySyntax::kText:
      if (Peek().starts_with('"')) ReadText(fields);
      break;
  }
  if (!fields[key].present()) FailExpecting(Describe(syntax));
}

Value LineReader::ReadActorValue(Key key) {
  const KeySyntax& syntax = SyntaxOf(key);
  const std::string_view before = rest_;
  const ActorId actor = AcceptActor();
  if (actor == kNoActor ||
      actors_[actor].is_thread != (syntax.takes == KeySyntax::kThread)) {
    rest_ = before;
    return {};
  }
  if (syntax.takes != KeySyntax::kAddress || !Accept("+")) {
    return Value::Of(actor);
  }
  const uint64_t skew = AcceptNumber().value_or(0);
  if (skew == 0 || skew > syntax.limit) {
    Fail(absl::StrCat("a ", syntax.spelling, " is misaligned by adding 1 to ",
                      syntax.limit));
  }
  return Value::Of(actor, static_cast<uint8_t>(skew));
}

void LineReader::ReadText(Fields& fields) {
  std::string_view quoted = Next().substr(1);
  std::string text;
  if (!absl::ConsumeSuffix(&quoted, "\"")) {
    Fail("the name has no closing quote");
  } else if (!absl::CUnescape(quoted, &text)) {
    Fail("the name has a backslash that is not one of C's escapes");
  } else if (text.size() > kMaxText) {
    Fail(absl::StrCat("the name is past the limit of ", kMaxText, " bytes"));
  } else if (absl::StrContains(text, '\0')) {
    Fail("a name cannot hold a NUL");
  }
  fields.set_name(text);
}

void LineReader::ReadNamed(const std::vector<Key>& keys, Fields& fields) {
  while (!AtEnd() && Peek() != "->") {
    const auto key = std::find_if(keys.begin(), keys.end(), [&](Key candidate) {
      return Accept(SyntaxOf(candidate).spelling);
    });
    if (key == keys.end()) {
      std::string choices;
      for (Key choice : keys) {
        absl::StrAppend(&choices, SyntaxOf(choice).spelling, "= or ");
      }
      return FailExpecting(absl::StrCat(choices, "nothing more"));
    }
    if (fields[*key].present()) {
      return Fail(absl::StrCat(SyntaxOf(*key).spelling, " is given twice"));
    }
    Expect("=");
    ReadValue(*key, fields);
  }
}

void LineReader::Fail(std::string cause) {
  if (error_.empty()) error_ = std::move(cause);
  rest_ = {};
}

void LineReader::FailExpecting(std::string_view what) {
  constexpr size_t kShownBytes = 40;
  const std::string found =
      AtEnd() ? "the end of the line"
              : absl::StrCat(
                    "'", absl::CHexEscape(Peek().substr(0, kShownBytes)), "'");
  Fail(absl::StrCat("expected ", what, ", found ", found));
}

}  // namespace weft::conformance
