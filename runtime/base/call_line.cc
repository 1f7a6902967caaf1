#include "runtime/base/call_line.h"

#include <cstddef>

#include "runtime/base/message.h"
#include "runtime/base/symbol_name.h"

namespace weft::internal {

Message CallLine(std::size_t depth, const void* pc,
                 const void* inside) noexcept {
  Message line;
  line.Text("  #").Number(depth).Text(" ").Address(pc);
  char symbol[400];
  if (FindSymbolName(inside, symbol)) {
    line.Text(" ").Text(symbol);
  }
  return line;
}

}  // namespace weft::internal
