// The simulated file system. It starts empty, and all that is written to it can be lost or torn
// until it is synced, as far as the property's file system allows.
//
// These calls work only inside a property's functions and their tasks, and throw std::logic_error
// elsewhere. The running task may be preempted in each. A call that fails throws std::system_error
// with the errno that Linux would give; interrupted and short calls are repeated. Paths count from
// the root, with or without a leading slash. There are no symlinks, modes or times.
#pragma once

#include <cstdint>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace unplug {

// The caller's line, for the story.
using Where = std::source_location;

// An open file. It needs no closing, copies are the same file, and it outlives the file's name. It
// must not be kept from one life or recovery to the next.
class File {
 public:
  // A longer file gets EFBIG.
  static constexpr uint64_t kMaxBytes = uint64_t{1} << 32;

  // Opens a file that exists.
  static File Open(std::string_view path, Where where = Where::current());
  // Opens a file and keeps its bytes, or makes an empty one if it is missing. The new name is
  // durable only after SyncDirectory.
  static File OpenOrCreate(std::string_view path, Where where = Where::current());

  // Returns the bytes read, which are fewer than asked only at the end of the file.
  size_t Read(uint64_t offset, std::span<char> into, Where where = Where::current()) const;
  std::string ReadAll(Where where = Where::current()) const;
  uint64_t Size(Where where = Where::current()) const;

  // Writes the data at this offset. After an error, a first part of the data may have been written.
  void Write(uint64_t offset, std::string_view data, Where where = Where::current()) const;
  // Writes the data at the end. As with O_APPEND, two tasks' appends do not mix.
  void Append(std::string_view data, Where where = Where::current()) const;
  // Cuts the file, or lengthens it with zeros.
  void Truncate(uint64_t length, Where where = Where::current()) const;
  // Sets room aside, as fallocate does.
  void Allocate(uint64_t offset, uint64_t length, Where where = Where::current()) const;
  // Makes the bytes and the length durable, and not the name, as fsync does.
  void Sync(Where where = Where::current()) const;

 private:
  friend class OpenFile;
  File(std::string path, uint32_t inode, uint64_t simulation)
      : path_(std::move(path)), inode_(inode), simulation_(simulation) {}

  std::string path_;
  uint32_t inode_;
  uint64_t simulation_;
};

// Whether a file or a directory has this path.
bool Exists(std::string_view path, Where where = Where::current());
// Makes a directory. Its parent must exist. False if it was there already.
bool MakeDirectory(std::string_view path, Where where = Where::current());
// Returns the names in a directory, sorted.
std::vector<std::string> List(std::string_view directory, Where where = Where::current());
// Gives a file or a directory the name `to`, and replaces what had that name.
void Rename(std::string_view from, std::string_view to, Where where = Where::current());
// Gives a file a further name.
void Link(std::string_view from, std::string_view to, Where where = Where::current());
// Removes a file, or an empty directory.
void Remove(std::string_view path, Where where = Where::current());
// Makes the names in a directory durable.
void SyncDirectory(std::string_view path, Where where = Where::current());

}  // namespace unplug
