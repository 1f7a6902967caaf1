#include "runtime/guest/machine_host.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/guest/context_memory.h"
#include "runtime/guest/description.h"
#include "runtime/guest/little_endian.h"

namespace weft::guest::internal {
namespace {

// A context may be megabytes, and each call of the host costs time.
using Block = std::array<std::uint64_t, 128>;

std::size_t WordsInBlock(std::uint64_t left) {
  return static_cast<std::size_t>(
      std::min<std::uint64_t>(left, Block().size()));
}

}  // namespace

void MachineHost::Fill(Address address, std::uint64_t count,
                       std::uint64_t word) {
  Block block;
  block.fill(LittleEndian(word));
  for (std::uint64_t done = 0; done < count && !faulted_;
       done += block.size()) {
    Write(address + kWordBytes * done, block.data(),
          sizeof word * WordsInBlock(count - done));
  }
}

std::uint64_t MachineHost::CountEqual(Address address, std::uint64_t most,
                                      std::uint64_t word) {
  Block block;
  for (std::uint64_t done = 0; done < most; done += block.size()) {
    const std::size_t words = WordsInBlock(most - done);
    if (!Read(address + kWordBytes * done, block.data(), sizeof word * words)) {
      return done;
    }
    for (std::size_t i = 0; i < words; ++i) {
      if (block[i] != LittleEndian(word)) return done + i;
    }
  }
  return most;
}

void MachineHost::Rewrite(Address address, std::uint64_t count) {
  Block block;
  for (std::uint64_t done = 0; done < count; done += block.size()) {
    const Address at = address + kWordBytes * done;
    const std::size_t size = sizeof block[0] * WordsInBlock(count - done);
    if (!Read(at, block.data(), size)) return;
    Write(at, block.data(), size);
  }
}

// Only a write finds a page that is write-protected.
void MachineHost::Probe(Address context, std::uint64_t size,
                        std::uint64_t flags) {
  Rewrite(context, flags & kWatched ? size / kWordBytes : 1);
  Rewrite(context + size - kEntryFrameWords * kWordBytes, kEntryFrameWords);
}

Name MachineHost::LoadName(Address address) {
  return PackName([=, this](std::size_t index) {
    return LoadAs<std::uint8_t>(address + index);
  });
}

// SceFiberInfo as a guest lays it out, whatever this host's pointers are like.
void MachineHost::StoreInfo(Address address, const Description& description,
                            std::uint64_t margin) {
  const struct {
    std::uint64_t entry, argument, context, context_size;
    Name name;
    std::uint64_t margin;
  } fields = {LittleEndian(description.entry),
              LittleEndian(description.argument),
              LittleEndian(description.context),
              LittleEndian(description.context_size),
              description.name,
              LittleEndian(margin)};
  Write(address + kWordBytes, &fields, sizeof fields);
}

}  // namespace weft::guest::internal
