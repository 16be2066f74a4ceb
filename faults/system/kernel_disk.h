// A real file system in an image file, to see what a power loss really leaves.
#pragma once

#include <array>
#include <functional>

#include "faults/model/image.h"
#include "faults/system/block_store.h"

namespace unplug::faults {

// Each is the name of a profile too.
inline constexpr std::array<std::string_view, 4> kKernelFilesystems = {"ext4", "ext4-writeback",
                                                                       "xfs", "btrfs"};

// Needs root. The images have no names and the mounts no mount points, so neither can be left
// behind. Errors throw std::runtime_error.
class KernelDisk {
 public:
  enum class Neighbour : uint8_t {
    kIdle,
    kBusy,  // another program syncs a new file, which pushes metadata out ahead of data
    // Btrfs logs only the file that is synced. This is the commit of all metadata that it makes
    // every half minute; elsewhere it is the same as kBusy.
    kCommit,
    kBeside,  // as kBusy, but in the top directory of the disk under test, which is synced too
  };

  static constexpr std::array kNeighbours = {Neighbour::kIdle, Neighbour::kBusy, Neighbour::kCommit,
                                             Neighbour::kBeside};
  static constexpr std::array kNeighbourWords = {
      "", ", after another program's fsync", ", after its periodic commit",
      ", after another program's fsync in the same directory"};

  // Throws if there is no root, or no program to make the file system with.
  static void Require(std::string_view filesystem);

  // Makes the file system in the directory, with room for this much.
  KernelDisk(std::string_view filesystem, std::string dir, uint64_t data_bytes);

  uint64_t image_bytes() const;
  // Returns a word for what the neighbour does on this file system.
  const char* NameOf(Neighbour neighbour) const;

  // Gets the root of a mount, whose directory "disk" is the disk under test.
  using Work = std::function<void(const Descriptor& mount, const Descriptor& disk)>;
  // Lays `start` out, syncs it, and does the work. Returns what the file system had sent to its
  // disk by then. That never has a torn block, since the disk is copied while it is idle.
  Image Crash(const Image& start, const Work& work, Neighbour neighbour, BlockStore& store) const;

 private:
  Descriptor Copy(const Descriptor& image) const;
  // Returns its root, with which it is unmounted.
  Descriptor Mount(const Descriptor& image) const;

  std::string type_;
  bool writeback_;
  std::string dir_;
  Descriptor blank_;
};

}  // namespace unplug::faults
