// Reads memory that another thread may change, free or unmap meanwhile.

#ifndef WEFT_RUNTIME_BACKTRACE_MEMORY_READER_H_
#define WEFT_RUNTIME_BACKTRACE_MEMORY_READER_H_

#include <cstddef>
#include <span>

namespace weft::internal {

// The system does the copying, so a bad address is no fault. What arrives may
// be torn or stale: the caller must find out afterwards whether it held still.
class MemoryReader {
 public:
  MemoryReader() noexcept;
  MemoryReader(const MemoryReader&) = delete;
  MemoryReader& operator=(const MemoryReader&) = delete;
  ~MemoryReader();

  // Copies up to the first unreadable page, and gives the number of bytes.
  std::size_t Copy(const void* from, std::span<std::byte> to) const noexcept;

  template <typename T>
  bool Read(const T* from, T& to) const noexcept {
    const auto bytes = std::as_writable_bytes(std::span(&to, 1));
    return Copy(from, bytes) == bytes.size();
  }

 private:
  // Copies all of `to` or nothing. It lies within one page.
  bool CopyFromPage(const void* from, std::span<std::byte> to) const noexcept;

  [[maybe_unused]] int pipe_[2] = {-1, -1};  // On POSIX systems.
};

}  // namespace weft::internal

#endif  // WEFT_RUNTIME_BACKTRACE_MEMORY_READER_H_
