// What a campaign or a replay has come to.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "fuzz/core/program_facts.h"
#include "fuzz/core/result.h"
#include "fuzz/core/story.h"

namespace unplug::fuzz {

// The findings that have one id.
struct Group {
  // The finding of its case file.
  const Finding& shown() const { return shrunk ? *shrunk : smallest; }
  std::string CaseName() const;

  std::string id;
  uint64_t count = 1;
  uint64_t run = 0;   // the index of the lowest run that showed it
  uint64_t seed = 0;  // of that run
  Finding smallest;   // as it was found; the earliest among equals
  std::optional<Finding> shrunk;
  Timeline timeline;     // of the shown one
  bool settled = false;  // nothing has cut its shrinking short

  std::optional<ProgramEvidence> evidence;

  // These depend on who shows it, and are not stored.
  bool accepted = false;
  std::string case_path;
  std::string script_path;   // of its SQL, if it has that
  std::string program;       // to replay it with, if the summary's own cannot
  std::string replay_words;  // the replay command's arguments, as a shell takes them
};

struct Summary {
  struct Sample {
    double seconds = 0;
    uint64_t crash_states = 0;
  };
  // For the merged shards of a campaign.
  struct Shards {
    uint64_t count = 1;
    std::vector<uint64_t> missing;
    std::vector<uint64_t> unfinished;
  };
  enum class Outcome : uint8_t { kPassed, kFailed, kNoVerdict };

  // Takes the result of the run with this index, at the time in `seconds`.
  void Add(uint64_t run, uint64_t run_seed, const RunResult& result);
  // Of the crash states so far, at the time in `seconds`.
  void TakeSample();
  // Takes a shard that ran beside this one.
  void Merge(const Summary& other);
  // Marks these groups, and returns the ids that matched none.
  std::vector<std::string> Accept(const std::set<std::string>& ids);
  // Adds a reason for the lack of a verdict, on a line of its own.
  void AddObstacle(const std::string& words);

  Outcome outcome() const;
  // The closing sentence of every report. It claims only what was judged.
  std::string Headline() const;
  std::vector<std::string> ProbesNeverHit() const;
  std::string ReplayCommand(const Group& group) const {
    if (group.replay_words.empty()) return "";
    return (group.program.empty() ? program : group.program) + " replay " + group.replay_words;
  }

  std::string command;
  uint64_t seed = 0;
  uint64_t runs = 0;
  double seconds = 0;
  uint64_t digest = 0;  // the same for the same runs, in any order
  Tally tally;
  std::vector<Group> findings;                  // by their lowest runs
  std::vector<Sample> samples;                  // a few hundred at most
  std::map<std::string, double> probe_seconds;  // when each was first hit

  std::string obstacle;  // why there can be no verdict
  std::set<std::string> warnings;
  std::optional<ProgramFacts> program_facts;

  // Not stored.
  bool interrupted = false;  // or still under way
  std::optional<Shards> shards;
  std::string flags;               // those that decide its runs, as a shell takes them
  std::string program = "unplug";  // the same
  std::string target;              // with its version; empty for the engine
};

}  // namespace unplug::fuzz
