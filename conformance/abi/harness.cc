#include "conformance/abi/harness.h"

#include <initializer_list>

#include "conformance/abi/probe.h"

namespace weft::abi {
namespace {

const Test* tests = nullptr;
const Note* notes = nullptr;

void PrintEach(std::initializer_list<const char*> texts) {
  for (const char* text : texts) Print(text);
}

void PrintNumber(unsigned number) {
  char digits[11] = {};
  char* first = &digits[10];
  do {
    *--first = static_cast<char>('0' + number % 10);
    number /= 10;
  } while (number != 0);
  Print(first);
}

}  // namespace

Test::Test(const char* test_name, void (*test_body)())
    : name(test_name), body(test_body), next(tests) {
  tests = this;
}

Note::Note(const char* label, const char* text)
    : label_(label), text_(text), outer_(notes) {
  notes = this;
}

Note::Note(const char* label, unsigned number) : Note(label, nullptr) {
  number_ = number;
}

Note::~Note() { notes = outer_; }

void Note::PrintAll() {
  for (const Note* note = notes; note; note = note->outer_) {
    PrintEach({"  ", note->label_, ": "});
    note->text_ ? Print(note->text_) : PrintNumber(note->number_);
    Print("\n");
  }
}

void Fail(const char* file, unsigned line, const char* condition) {
  PrintEach({file, ":"});
  PrintNumber(line);
  PrintEach({": FAILED: ", condition, "\n"});
  Note::PrintAll();
  Exit(1);
}

void Skip(const char* reason) { PrintEach({"  skipped: ", reason, "\n"}); }

void RunAllTests() {
  ABI_CHECK(tests != nullptr);
  for (unsigned setting = 0; ChooseSetting(setting); ++setting) {
    const Note note("setting", setting);
    for (const Test* test = tests; test; test = test->next) {
      // First, in case the test crashes.
      PrintEach({test->name, "\n"});
      test->body();
    }
  }
  Print("passed\n");
}

}  // namespace weft::abi
