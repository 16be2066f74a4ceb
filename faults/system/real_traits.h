// The modes, owners, attributes and times of real files. Errors throw std::system_error.
#pragma once

#include <sys/stat.h>

#include <string>

#include "faults/model/image.h"
#include "faults/system/descriptor.h"

namespace unplug::faults {

using FileId = std::pair<dev_t, ino_t>;
inline FileId IdOf(const struct stat& status) { return {status.st_dev, status.st_ino}; }

// Whether images hold this kind of file. They leave out sockets, FIFOs and devices.
inline bool IsNode(const struct stat& status) {
  return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISLNK(status.st_mode);
}
inline Access AccessOf(const struct stat& status) {
  return {status.st_mode & ALLPERMS, status.st_uid, status.st_gid};
}
// Returns what the kernel says of the open file.
struct stat StatusOfOpen(int file);
// Returns a path that leads to this name in the open directory.
std::string PathBelow(int directory, const std::string& name);

// Returns the traits of what has this name, or nothing if that is missing or is left out of images.
std::optional<Traits> ReadTraits(int directory, const std::string& name, struct stat& status);
// Returns those of the node that the descriptor stands for, which may be of O_PATH. A symlink has
// no target here.
Traits ReadTraits(int node);
int64_t ModificationTimeOf(const struct stat& status);
timespec ToTimespec(int64_t nanoseconds);
// Gives the name the owner, attributes, mode and time of `wanted`. It has the attributes of `was`.
void WriteTraits(int directory, const std::string& name, const Traits& was, const Traits& wanted);
// Removes the open directory's extended attributes, but for those that start with "security.".
void ClearAttributes(const Descriptor& directory);

}  // namespace unplug::faults
