// What a program has looked at in a directory tree.
//
// A program that gets the same answers does the same. So if two images agree in all that it has
// looked at in one of them, it would look at the same in the other, and come to the same end.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "faults/model/image.h"

namespace unplug::faults {

struct Look {
  enum class Kind : uint8_t {
    // Whether it is there; its type, mode, owner and attributes; a symlink's target; and the other
    // names of its file.
    kName,
    kListing,  // a directory's names, with their types
    kStatus,   // all that stat tells
    kBytes,    // those in the range, and where the file ends if that is before the range does
    kAll,      // of it, and of all that lies below it
  };

  friend auto operator<=>(const Look&, const Look&) = default;

  std::string path;
  Kind kind{};
  uint64_t from = 0;
  uint64_t to = 0;
};
using Looks = std::set<Look>;

// Shows what looks would see in one image. Their paths are from its root, which is ".".
class ImageView {
 public:
  // The image outlives this object.
  explicit ImageView(const Image& image);

  // Returns a number that is equal for images in which the looks see the same.
  uint64_t Digest(const Looks& looks) const;
  // Returns looks that see just as much here. Ranges that meet are joined, and one that passes the
  // end of its file has no end. So it does not matter in which pieces a program has read.
  Looks Joined(const Looks& looks) const;

 private:
  uint64_t DigestOf(Inode inode, const Look& look, int depth) const;
  uint64_t DigestOfName(Inode inode) const;
  uint64_t DigestOfStatus(Inode inode) const;
  uint64_t DigestOfListing(Inode inode) const;
  uint64_t DigestOfBytes(Inode inode, uint64_t from, uint64_t to) const;
  void NoteNames(Inode directory, uint64_t path, int depth);

  const Image& image_;
  std::vector<uint64_t> names_;  // by inode: a digest of all its paths
};

}  // namespace unplug::faults
