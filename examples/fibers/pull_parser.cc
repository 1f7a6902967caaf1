// Turns expat, which calls back, into a parser that its user pulls from.

#include <expat.h>

#include <cstdlib>
#include <exception>
#include <iostream>
#include <memory>
#include <string>
#include <string_view>

#include "weft/generator.h"

namespace {

struct Event {
  enum Kind { kOpen, kText, kClose, kError } kind;
  std::string_view text;  // Valid until the next event.
};

struct Session {
  weft::Yielder<Event>& yield;
  XML_Parser parser;
  std::exception_ptr stopped_by = nullptr;
};

// Destroying the generator early makes `yield` throw. That must not pass
// through expat, which would then take itself to be in a handler and never be
// freed.
template <Event::Kind kKind>
void Report(void* to, std::string_view text) {
  Session& session = *static_cast<Session*>(to);
  try {
    if (!session.stopped_by) session.yield(Event{kKind, text});
  } catch (...) {
    session.stopped_by = std::current_exception();
    XML_StopParser(session.parser, XML_FALSE);
  }
}

weft::Generator<Event> Parse(std::string_view xml) {
  return weft::Generator<Event>([xml](weft::Yielder<Event>& yield) {
    const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser(
        XML_ParserCreate(nullptr), XML_ParserFree);
    Session session = {yield, parser.get()};
    XML_SetUserData(parser.get(), &session);
    XML_SetElementHandler(
        parser.get(),
        [](void* to, const char* name, const char**) {
          Report<Event::kOpen>(to, name);
        },
        [](void* to, const char* name) { Report<Event::kClose>(to, name); });
    XML_SetCharacterDataHandler(parser.get(),
                                [](void* to, const char* text, int size) {
                                  Report<Event::kText>(to, {text, text + size});
                                });
    if (XML_Parse(parser.get(), xml.data(), static_cast<int>(xml.size()),
                  XML_TRUE) == XML_STATUS_ERROR) {
      if (session.stopped_by) std::rethrow_exception(session.stopped_by);
      yield({Event::kError, XML_ErrorString(XML_GetErrorCode(parser.get()))});
    }
  });
}

// Recursive descent, which callbacks cannot express: reads up to the end of the
// element that is open.
std::string Outline(weft::Generator<Event>& events) {
  std::string outline;
  for (Event* event; (event = events.Next()) && event->kind != Event::kClose;) {
    const Event::Kind kind = event->kind;
    outline += kind == Event::kError ? "!" : "";
    outline += event->text;
    if (kind == Event::kOpen) outline += "(" + Outline(events) + ")";
  }
  return outline;
}

bool Shows(std::string_view xml, std::string_view expected) {
  weft::Generator<Event> events = Parse(xml);
  const std::string outline = Outline(events);
  std::cout << outline << '\n';
  return outline == expected;
}

}  // namespace

int main() {
  const bool whole = Shows("<cloth><warp>silk</warp><weft>wool</weft></cloth>",
                           "cloth(warp(silk)weft(wool))");
  const bool broken = Shows("<a></b>", "a(!mismatched tag)");
  const bool early = Parse("<first><never/></first>").Next()->text == "first";
  return whole && broken && early ? EXIT_SUCCESS : EXIT_FAILURE;
}
