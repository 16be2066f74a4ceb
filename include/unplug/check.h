// The search for a crash that breaks a property, and what comes of it.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace unplug {

class Property;

// Where a comment names an environment variable, that overrides the field. Later versions may add
// fields at the end, so set them by name.
struct Options {
  // Each life has up to this many clients, which are tasks that run operations at the same time.
  uint32_t clients = 1;
  // The most operations in a life, of all its clients together.
  uint32_t operations = 20;
  // The most lives in a run. Each after the first starts from a crash state of the one before.
  uint32_t lives = 3;
  // Names with commas between them. With io-error or fsync-error, calls on files fail, and an
  // exception from an operation or a recovery is then no finding, unless it is a std::logic_error.
  // After a lie of drop-fsync, chop, rot or garbage, no exception is one, and no failed check.
  std::string faults = "lose,tear,truncate,kill";
  // posix, ext4, ext4-writeback, xfs or btrfs.
  std::string filesystem = "posix";

  // UNPLUG_RUNS. A run has some dozens of crash states.
  uint64_t runs = 200;
  // UNPLUG_TIME, such as 90s or 10m. Searches for this long, in place of a number of runs.
  std::optional<std::chrono::duration<double>> time = {};
  // UNPLUG_SEED. The first run's seed, which fixes all others. By default a fresh one.
  std::optional<uint64_t> seed = {};
  // UNPLUG_JOBS. Worker processes; the runs and the finding do not depend on it.
  uint32_t jobs = 1;
  // Saved cases to perform before the search. UNPLUG_CASE names one to perform in place of both.
  std::vector<std::string> cases = {};
  // UNPLUG_OUT. A finding's case goes into cases/ here.
  std::string out = "unplug-out";
  // Goes into the case. UNPLUG_CASE gives no verdict for a property of another name.
  std::string name = {};
  // The processor time after which one life or one recovery is taken to be in an endless loop.
  std::chrono::duration<double> hang_after = std::chrono::seconds(5);
  // A result lists these even if they are never hit.
  std::vector<std::string> probes = {};
  // UNPLUG_SUGGEST=1. A finding's report names the syncs that would fix it, and verifies them.
  bool suggest = false;
  // UNPLUG_CONFIRM. Tries a finding on a real ext4, ext4-writeback, xfs or btrfs image; needs root.
  std::string confirm = {};
};

struct Result {
  enum class Status : uint8_t {
    kPassed,
    kFailed,
    kNoVerdict,  // a bad option or case, or a search that could not have found anything
  };

  bool passed() const { return status == Status::kPassed; }

  Status status = Status::kNoVerdict;
  // For people: the finding with its story and how to repeat it, or what was tried.
  std::string report;
  // That of the failing run, or else of the search.
  uint64_t seed = 0;
  uint64_t runs = 0;
  uint64_t crash_states = 0;  // recovered and checked
  double seconds = 0;         // of the search, without the shrinking
  std::map<std::string, uint64_t> probes;

  // The rest is of a finding. The kind is check-failed, recovery-failed, assertion, sanitizer,
  // deadlock, hang, nondeterminism or worker-died.
  std::string kind;
  uint64_t operations = 0;  // that are left after shrinking
  std::string case_path;    // empty if it could not be saved
};

// Searches until the first finding, shrinks that, and saves its case. The property's functions run
// in child processes, so nothing that they do to memory is seen here. In a GoogleTest, use Holds
// from gtest.h.
[[nodiscard]] Result Check(const Property& property);

namespace detail {
// Points to GoogleTest's flag of that name if the program includes gtest.h, and is otherwise null.
inline bool* gtest_throws_on_failure = nullptr;

// Does the work of Check. `arguments` select the test in its program.
Result Check(const Property& property, const std::string& arguments);
}  // namespace detail

}  // namespace unplug
