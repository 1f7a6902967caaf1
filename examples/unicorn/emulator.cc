// An emulator on Unicorn, which translates x86-64 code: emulator TITLE.
//
// It runs the title's job system on four virtual CPUs, which take turns. Part
// of the way through it saves everything. Then it finishes twice: as it is, and
// from the saved state in a new emulator.

#include <elf.h>
#include <unicorn/unicorn.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iostream>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "examples/unicorn/title_abi.h"
#include "weft/guest_machine.h"

namespace {

using weft::guest::Machine;
using weft::guest::Registers;

// Guest memory starts at 0. Each address below kStacks that a CPU may reach
// holds a `hlt`, which hands the CPU back to the emulator.
constexpr std::uint64_t kExports = 0x1000;  // Two bytes for each export.
constexpr std::uint64_t kEntryReturn = 0x1100;
constexpr std::uint64_t kThreadReturn = 0x1102;
constexpr std::uint64_t kStacks = 0x10000;
constexpr std::uint64_t kStackBytes = 0x10000;
constexpr std::size_t kMemoryBytes = 8 << 20;
constexpr std::byte kHalt{0xf4};

constexpr std::size_t kCpus = 4;
constexpr std::size_t kInstructionsPerTurn = 5000;
constexpr int kTurnsBeforeSaving = 50;
constexpr std::uint64_t kExpectedPrimes = 2262;
static_assert(kTitleRange == 20000);

void Require(bool condition, std::string_view otherwise) {
  if (condition) return;
  std::cerr << "emulator: " << otherwise << "\n";
  std::exit(EXIT_FAILURE);
}

void Check(uc_err error) { Require(error == UC_ERR_OK, uc_strerror(error)); }

// What a Machine needs of guest memory is Read and Write.
struct Memory {
  bool Read(std::uint64_t address, std::span<std::byte> out) const {
    if (!Has(address, out.size())) return false;
    std::memcpy(out.data(), &bytes[address], out.size());
    return true;
  }
  bool Write(std::uint64_t address, std::span<const std::byte> in) {
    if (!Has(address, in.size())) return false;
    std::memcpy(&bytes[address], in.data(), in.size());
    return true;
  }
  bool Has(std::uint64_t address, std::uint64_t size) const {
    return size <= bytes.size() && address <= bytes.size() - size;
  }

  std::uint64_t Get(std::uint64_t address) const {
    std::uint64_t word = 0;
    Require(Read(address, std::as_writable_bytes(std::span(&word, 1))),
            "the title has a bad pointer");
    return word;
  }
  void Set(std::uint64_t address, std::uint64_t word) {
    Require(Write(address, std::as_bytes(std::span(&word, 1))),
            "the title has a bad pointer");
  }

  std::vector<std::byte> bytes = std::vector<std::byte>(kMemoryBytes);
};

class Cpu {
 public:
  using Context = std::unique_ptr<uc_context, decltype(&uc_context_free)>;

  Cpu() { Check(uc_open(UC_ARCH_X86, UC_MODE_64, &engine_)); }
  Cpu(const Cpu&) = delete;
  Cpu& operator=(const Cpu&) = delete;
  ~Cpu() { uc_close(engine_); }

  void Map(Memory& memory) {
    Check(uc_mem_map_ptr(engine_, 0, memory.bytes.size(), UC_PROT_ALL,
                         memory.bytes.data()));
  }

  Registers Read() const {
    Registers registers = {};
    Copy(uc_reg_read, registers);
    return registers;
  }
  void Write(Registers registers) { Copy(uc_reg_write, registers); }

  // Runs until the turn is over, or past a `hlt`.
  void Run(std::uint64_t rip) {
    Check(uc_emu_start(engine_, rip, 0, 0, kInstructionsPerTurn));
  }

  Context Save() const {
    uc_context* context = nullptr;
    Check(uc_context_alloc(engine_, &context));
    Check(uc_context_save(engine_, context));
    return {context, uc_context_free};
  }
  void Load(const Context& context) {
    Check(uc_context_restore(engine_, context.get()));
  }

 private:
  void Copy(auto access, Registers& r) const {
    const std::pair<int, void*> places[] = {
        {UC_X86_REG_RIP, &r.rip},         {UC_X86_REG_RSP, &r.rsp},
        {UC_X86_REG_RBX, &r.rbx},         {UC_X86_REG_RBP, &r.rbp},
        {UC_X86_REG_R12, &r.r12},         {UC_X86_REG_R13, &r.r13},
        {UC_X86_REG_R14, &r.r14},         {UC_X86_REG_R15, &r.r15},
        {UC_X86_REG_RDI, &r.rdi},         {UC_X86_REG_RSI, &r.rsi},
        {UC_X86_REG_RDX, &r.rdx},         {UC_X86_REG_RCX, &r.rcx},
        {UC_X86_REG_R8, &r.r8},           {UC_X86_REG_R9, &r.r9},
        {UC_X86_REG_RAX, &r.rax},         {UC_X86_REG_MXCSR, &r.mxcsr},
        {UC_X86_REG_FPCW, &r.x87_control}};
    for (const auto& [id, place] : places) Check(access(engine_, id, place));
  }

  uc_engine* engine_ = nullptr;
};

struct SavedGame {
  Memory memory;
  std::vector<Cpu::Context> cpus;
  std::vector<std::byte> fibers;
};

class Emulator {
 public:
  Emulator() {
    for (Cpu& cpu : cpus_) cpu.Map(memory_);
  }

  void Boot(const char* file) {
    const std::uint64_t header = LoadElf(file);
    std::fill(&memory_.bytes[kExports], &memory_.bytes[kStacks], kHalt);
    for (std::uint64_t row = memory_.Get(header); memory_.Get(row); row += 16) {
      std::array<char, 12> nid = {};
      memory_.Read(memory_.Get(row),
                   std::as_writable_bytes(std::span(nid).first(11)));
      const int index = Machine::FindExport(nid.data());
      Require(index >= 0, "the title has an unknown import");
      memory_.Set(memory_.Get(row + 8), kExports + 2 * index);
    }
    for (std::size_t id = 0; id < kCpus; ++id) {
      Registers start = {};
      start.rip = memory_.Get(header + 8);
      start.rsp = kStacks + (id + 1) * kStackBytes - 8;
      start.rdi = id;
      start.mxcsr = 0x1f80;
      start.x87_control = 0x037f;
      memory_.Set(start.rsp, kThreadReturn);
      cpus_[id].Write(start);
    }
  }

  // Gives each CPU a turn. Returns whether any thread has more to do.
  bool RunTurns() {
    bool busy = false;
    for (std::size_t id = 0; id < kCpus; ++id) busy |= RunTurn(id);
    return busy;
  }

  std::uint64_t Finish() {
    while (RunTurns()) {
    }
    return cpus_[0].Read().rax;
  }

  // Between turns no call is under way, though most CPUs are inside fibers.
  SavedGame Save() const {
    SavedGame saved = {memory_, {}, machine_.SaveState()};
    for (const Cpu& cpu : cpus_) saved.cpus.push_back(cpu.Save());
    std::cout << "saved " << machine_.ListFibers().size() << " fibers in "
              << saved.fibers.size() << " bytes\n";
    return saved;
  }

  void Load(const SavedGame& saved) {
    machine_.LoadState(saved.fibers);
    memory_.Write(0, saved.memory.bytes);
    for (std::size_t id = 0; id < kCpus; ++id) cpus_[id].Load(saved.cpus[id]);
  }

 private:
  bool RunTurn(std::size_t id) {
    Cpu& cpu = cpus_[id];
    Registers registers = cpu.Read();
    const std::uint64_t halt = registers.rip - 1;
    if (halt == kThreadReturn) return false;
    Require(halt != kEntryReturn, "a fiber returned from its entry");
    if (halt >= kExports && halt < kEntryReturn && halt % 2 == 0) {
      const auto index = static_cast<int>((halt - kExports) / 2);
      Require(machine_.Call(id, index, registers).outcome == WEFT_SCE_CONTINUE,
              "the title overflowed a context or passed a bad pointer");
      cpu.Write(registers);
    }
    cpu.Run(registers.rip);
    return true;
  }

  // Gives the entry point of a static program.
  std::uint64_t LoadElf(const char* file) {
    std::ifstream stream(file, std::ios::binary);
    const auto read = [&](std::uint64_t offset, void* to, std::uint64_t size) {
      stream.seekg(static_cast<std::streamoff>(offset));
      stream.read(static_cast<char*>(to), static_cast<std::streamsize>(size));
      Require(stream.good(), "cannot read the title");
    };
    Elf64_Ehdr header;
    read(0, &header, sizeof header);
    Require(header.e_machine == EM_X86_64, "the title is no x86-64 program");
    for (std::size_t i = 0; i < header.e_phnum; ++i) {
      Elf64_Phdr segment;
      read(header.e_phoff + i * sizeof segment, &segment, sizeof segment);
      if (segment.p_type != PT_LOAD || segment.p_filesz == 0) continue;
      Require(memory_.Has(segment.p_vaddr, segment.p_filesz),
              "the title does not fit the guest's memory");
      read(segment.p_offset, &memory_.bytes[segment.p_vaddr], segment.p_filesz);
    }
    return header.e_entry;
  }

  Memory memory_;
  Machine machine_{memory_, kEntryReturn};
  std::array<Cpu, kCpus> cpus_;
};

}  // namespace

int main(int argc, char** argv) {
  Require(argc == 2, "give the title's file");
  Emulator first;
  first.Boot(argv[1]);
  for (int turn = 0; turn < kTurnsBeforeSaving; ++turn) {
    Require(first.RunTurns(), "the title ended before it could be saved");
  }
  const SavedGame saved = first.Save();
  Emulator second;
  second.Load(saved);
  for (Emulator* emulator : {&first, &second}) {
    const std::uint64_t primes = emulator->Finish();
    std::cout << primes << " primes\n";
    Require(primes == kExpectedPrimes, "that is the wrong number");
  }
}
