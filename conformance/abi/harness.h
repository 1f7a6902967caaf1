// A test harness that needs no C library, because some ABIs here have none. The
// first failed check ends the program: its registers are not to be trusted.

#ifndef WEFT_CONFORMANCE_ABI_HARNESS_H_
#define WEFT_CONFORMANCE_ABI_HARNESS_H_

#define ABI_TEST(name)                                      \
  void name();                                              \
  const ::weft::abi::Test kRegistered##name(#name, (name)); \
  void name()

#define ABI_CHECK(condition) \
  ((condition) ? void() : ::weft::abi::Fail(__FILE__, __LINE__, #condition))

namespace weft::abi {

struct Test {
  Test(const char* test_name, void (*test_body)());

  const char* name;
  void (*body)();
  const Test* next;
};

// Adds a line to the report of a failure, for as long as it lives.
class Note {
 public:
  Note(const char* label, const char* text);
  Note(const char* label, unsigned number);
  Note(const Note&) = delete;
  Note& operator=(const Note&) = delete;
  ~Note();

  static void PrintAll();

 private:
  const char* label_;
  const char* text_;
  unsigned number_ = 0;
  const Note* outer_;
};

[[noreturn]] void Fail(const char* file, unsigned line, const char* condition);

// Use as `return Skip("why")`.
void Skip(const char* reason);

// Runs every test under each of the back end's settings.
void RunAllTests();

// Supplied by hosted.cc or freestanding.cc.
void Print(const char* text);
[[noreturn]] void Exit(int status);

}  // namespace weft::abi

#endif  // WEFT_CONFORMANCE_ABI_HARNESS_H_
