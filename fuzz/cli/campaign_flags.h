// The flags of unplug fuzz, and how a campaign keeps them.
#pragma once

#include "fuzz/cli/postgres_flags.h"

namespace unplug::cli {

using StoredFlags = std::map<std::string, std::string>;

// Among the stored flags of a campaign on PostgreSQL: its name and version.
inline constexpr const char* kTestedBuild = "tested build";

// As the user gave them; empty for the default. All throw BadInput.
struct CampaignFlags {
  StoredFlags Store(uint64_t seed, const fuzz::Settings& settings) const;
  // Takes from an earlier start whatever is not given now.
  void FillFrom(const StoredFlags& stored);
  fuzz::Shard ParseShard() const;
  // Those that decide its runs, with a space before each.
  std::string AsWords() const;

  SearchFlags search;
  RunFlags run;
  PostgresFlags postgres;
  std::string shard;
  std::vector<std::string> accept;
  std::vector<std::string> corpus;
  bool guided = false;
  bool keep_going = false;
  bool no_shrink = false;
};

// The first flag by which the two would not perform the same runs, whatever their shards and
// lengths.
std::optional<std::string> FirstConflict(const StoredFlags& one, const StoredFlags& other);

}  // namespace unplug::cli
