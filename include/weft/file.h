// Files that never make a worker wait for a disk. Linux only.
//
//   weft::IoResult<weft::File> file = weft::File::Open("notes.txt");
//   weft::IoResult<std::size_t> count = file->ReadAt(0, buffer);
//
// What the system has in memory is read at once. Everything else runs on one of
// the scheduler's blocking threads while the task waits. A limit can drop a
// call that no thread has started, but cannot interrupt the disk. Closing or
// destroying a File is such a call too, and has no limit.

#ifndef WEFT_FILE_H_
#define WEFT_FILE_H_

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>

#include "weft/arch/attributes.h"
#include "weft/io_handle.h"   // IWYU pragma: export
#include "weft/io_result.h"   // IWYU pragma: export
#include "weft/wait_limit.h"  // IWYU pragma: export

namespace weft {

// All but the first allow both reading and writing.
enum class FileMode : std::uint8_t {
  kRead,       // The file must exist.
  kReadWrite,  // The file must exist.
  kCreate,     // Makes it if it is missing, and otherwise keeps its contents.
  kCreateNew,  // Makes it, and fails if it exists.
  kReplace,    // Makes it if it is missing, and otherwise empties it.
};

class WEFT_API File : public IoHandle {
 public:
  // A closed one.
  File() noexcept = default;

  // A new file gets the permissions 0666, less the umask.
  static IoResult<File> Open(const std::filesystem::path& path,
                             FileMode mode = FileMode::kRead,
                             const WaitLimit& limit = {});
  // Takes over a file that was opened in another way, and makes it
  // close-on-exec. After a failure it is still the caller's.
  static IoResult<File> Adopt(int descriptor, const WaitLimit& limit = {});

  // Fills the buffer. Gives less only at the end of the file. After a failure,
  // the result's transferred() says how much was read.
  IoResult<std::size_t> ReadAt(std::uint64_t offset,
                               std::span<std::byte> buffer,
                               const WaitLimit& limit = {});
  // Writes all. After a failure, transferred() says how much was written.
  IoResult<std::size_t> WriteAt(std::uint64_t offset,
                                std::span<const std::byte> bytes,
                                const WaitLimit& limit = {});
  // Returns once the file's contents and size are on the disk.
  IoResult<void> Sync(const WaitLimit& limit = {});

  IoResult<std::uint64_t> Size(const WaitLimit& limit = {}) const;
  // Cuts the file short, or extends it with zeros.
  IoResult<void> Resize(std::uint64_t size, const WaitLimit& limit = {});

 private:
  explicit File(internal::DescriptorId id) noexcept : IoHandle(id) {}
};

}  // namespace weft

#endif  // WEFT_FILE_H_
