// What each file system may do at a power loss. posix allows whatever any other allows.
#pragma once

#include <array>
#include <string_view>

namespace unplug::faults {

struct Profile {
  std::string_view name;
  // A write of several blocks persists in part.
  bool partial_writes = true;
  // The writes to a file persist out of order, so that a lost append can leave a hole.
  bool reordered_writes = true;
  // A block is torn at a sector.
  bool torn_blocks = true;
  // A later directory operation persists before an earlier append.
  bool directory_before_append = true;
  // An append leaves zeros at the end of the file.
  bool append_zeros = true;
  // An append leaves garbage.
  bool append_garbage = true;
  // A rename over an existing file persists before the new file's data.
  bool rename_before_data = true;
  // Directory operations persist out of order.
  bool reordered_directory = true;
  // A new file is missing although the file itself was fsynced.
  bool synced_file_missing = true;
  // An append is cut at any byte, and not only at a block boundary.
  bool cut_at_any_byte = true;
  // Data whose fsync failed is still served from the cache after a restart.
  bool failed_data_stays_cached = true;
};

inline constexpr std::array kProfiles = {
    Profile{.name = "posix"},
    Profile{.name = "ext4",
            .append_garbage = false,
            .rename_before_data = false,
            .reordered_directory = false,
            .synced_file_missing = false,
            .cut_at_any_byte = false},
    Profile{.name = "ext4-writeback",
            .reordered_directory = false,
            .synced_file_missing = false,
            .cut_at_any_byte = false},
    Profile{.name = "xfs",
            .append_garbage = false,
            .reordered_directory = false,
            .synced_file_missing = false,
            .cut_at_any_byte = false},
    Profile{.name = "btrfs",
            .torn_blocks = false,
            .append_zeros = false,
            .append_garbage = false,
            .synced_file_missing = false,
            .cut_at_any_byte = false,
            .failed_data_stays_cached = false},
};

inline constexpr const Profile& kPosix = kProfiles[0];

// Null if there is none of this name.
constexpr const Profile* FindProfile(std::string_view name) {
  for (const Profile& profile : kProfiles) {
    if (profile.name == name) return &profile;
  }
  return nullptr;
}

}  // namespace unplug::faults
