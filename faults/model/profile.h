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
  // An append leaves zeros at the end of the file. Otherwise it can do so only where another write
  // to the file, or one into reserved blocks, may be done first and take the length along.
  bool append_zeros = true;
  // An append leaves garbage.
  bool append_garbage = true;
  // A rename over an existing file persists before the new file's data, and before its length.
  bool rename_before_data = true;
  // It persists with that length, and still before the data. ext4 starts to write the data at the
  // rename and does not wait, so there this is a narrow window.
  bool rename_before_blocks = true;
  // Changes of names, lengths, modes and attributes persist out of order. ext4 and xfs put them all
  // into one journal. The length of an append enters it late, so it can only fall behind.
  bool reordered_metadata = true;
  // A truncation stops between the old length and the new one.
  bool partial_truncation = true;
  // A truncation inside a block persists without its zeros, so that the old bytes are back once the
  // file is longer again. Only ext4's ordered mode writes the zeros first.
  bool stale_tails = true;
  // A rename between directories is lost although the directory that the file left was fsynced.
  bool source_sync_misses_rename = true;
  // msync and a synchronous write leave the rest of their file unsynced.
  bool ranged_syncs = true;
  // A change of a name or a length is lost although chattr has made its directory or file
  // synchronous. Every file system heeds that flag for writes.
  bool sync_flag_ignored = true;
  // A new file is missing although the file itself was fsynced.
  bool synced_file_missing = true;
  // An append is cut at any byte, and not only at a block boundary.
  bool cut_at_any_byte = true;
  // Data whose fsync failed is still served from the cache after a restart.
  bool failed_data_stays_cached = true;
  // A call on a file fails with EINTR, or a read is short within a block. No local file system of
  // Linux does either.
  bool interrupted_calls = true;
};

inline constexpr std::array kProfiles = {
    Profile{.name = "posix"},
    Profile{.name = "ext4",
            .append_garbage = false,
            .rename_before_data = false,
            .reordered_metadata = false,
            .partial_truncation = false,
            .stale_tails = false,
            .source_sync_misses_rename = false,
            .sync_flag_ignored = false,
            .synced_file_missing = false,
            .cut_at_any_byte = false,
            .interrupted_calls = false},
    Profile{.name = "ext4-writeback",
            .reordered_metadata = false,
            .partial_truncation = false,
            .source_sync_misses_rename = false,
            .sync_flag_ignored = false,
            .synced_file_missing = false,
            .cut_at_any_byte = false,
            .interrupted_calls = false},
    Profile{.name = "xfs",
            .append_garbage = false,
            .reordered_metadata = false,
            .partial_truncation = false,
            .source_sync_misses_rename = false,
            .synced_file_missing = false,
            .cut_at_any_byte = false,
            .interrupted_calls = false},
    Profile{.name = "btrfs",
            .torn_blocks = false,
            .append_zeros = false,
            .append_garbage = false,
            .source_sync_misses_rename = false,
            .ranged_syncs = false,
            .synced_file_missing = false,
            .cut_at_any_byte = false,
            .failed_data_stays_cached = false,
            .interrupted_calls = false},
};

inline constexpr const Profile& kPosix = kProfiles[0];

// Returns the profile of this name, or null.
constexpr const Profile* FindProfile(std::string_view name) {
  for (const Profile& profile : kProfiles) {
    if (profile.name == name) return &profile;
  }
  return nullptr;
}

}  // namespace unplug::faults
