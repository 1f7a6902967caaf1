// Reads the tokens and values of one line of a script.

#ifndef WEFT_CONFORMANCE_SCRIPT_LINE_READER_H_
#define WEFT_CONFORMANCE_SCRIPT_LINE_READER_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/script/script.h"

namespace weft::conformance {

// Keywords and names match in any case. The first failure is kept and empties
// the line, so a caller may read on and test once.
class LineReader {
 public:
  LineReader(std::string_view line, const std::vector<Actor>& actors)
      : rest_(line), actors_(actors) {}

  // Tokens are empty at the end of the line and at a comment.
  std::string_view Peek();
  std::string_view Next();
  bool AtEnd() { return Peek().empty(); }
  bool Accept(std::string_view keyword);
  void Expect(std::string_view keyword);
  // Free text up to the end of the line or a comment.
  std::string_view Rest();

  std::optional<uint64_t> AcceptNumber();
  ActorId AcceptActor();
  void ReadValue(Key key, Fields& fields);
  // Reads key=value pairs up to "->" or the end of the line.
  void ReadNamed(const std::vector<Key>& keys, Fields& fields);

  void Fail(std::string cause);
  // Fails with "expected WHAT, found" the next token.
  void FailExpecting(std::string_view what);
  const std::string& error() const { return error_; }

 private:
  Value ReadActorValue(Key key);
  void ReadText(Fields& fields);

  std::string_view rest_;
  const std::vector<Actor>& actors_;
  std::string error_;
};

}  // namespace weft::conformance

#endif  // WEFT_CONFORMANCE_SCRIPT_LINE_READER_H_
