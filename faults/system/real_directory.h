// Between images and real directories. Errors throw std::system_error.
#pragma once

#include <sys/stat.h>

#include <string>

#include "faults/model/image.h"
#include "faults/system/block_store.h"
#include "faults/system/real_blocks.h"
#include "faults/system/real_traits.h"

namespace unplug::faults {

// Returns the files under a directory, mapped and not copied: they must not change while the image
// or a copy of it lives.
Image MapDirectory(const std::string& path);

// Lays the image out in an empty directory, whose own mode and owner stay.
void WriteDirectory(Image image, const std::string& path);

// The rest of this file is for directories of our own. It follows no symlink, leaves out sockets,
// FIFOs and devices, and is not stopped by a mode that keeps the owner out.

// Checking and saving a file takes a step for each block, holes too.
inline constexpr uint64_t kMaxFileBytes = uint64_t{8} << 30;
// Throws std::runtime_error if the named file is longer than `most`.
void CheckFileLength(uint64_t length, std::string_view name, uint64_t most = kMaxFileBytes);

Descriptor OpenDirectory(const std::string& path);
// Opens the name for reading. It follows a symlink, such as one of /proc, and returns no descriptor
// if it fails.
Descriptor OpenToRead(int directory, const std::string& name);
// Returns the directory's names, in order.
std::vector<std::string> ListNames(int directory);

// Returns the directory as an image, with all traits, and with hard links. `inodes` gets the
// identity of each node.
Image ReadDirectory(int root, BlockStore& store, std::map<FileId, Inode>& inodes);

// Returns words for the first name or byte in which the directory differs from the image.
std::optional<std::string> FirstDifference(int root, const Image& image);

// Removes all that is in the directory. It detaches whatever is mounted below, and leaves alone
// what it cannot detach. Throws nothing.
void EmptyDirectory(int directory);
// Makes an empty directory at the path, whatever a command has made of it.
Descriptor ResetDirectory(const std::string& path);

// Whether the path is the directory's, or lies below it, by their names alone.
inline bool IsWithin(std::string_view path, std::string_view directory) {
  if (directory.ends_with('/')) directory.remove_suffix(1);
  return path.starts_with(directory) &&
         (path.size() == directory.size() || path[directory.size()] == '/');
}

// Returns where a symlink points, or nothing.
std::optional<std::string> ReadLink(const std::string& path);
// Returns the path with no symlink in it, or an empty one if it leads nowhere.
std::string RealPath(const std::string& path);

}  // namespace unplug::faults
