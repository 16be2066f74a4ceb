#include "fuzz/targets/process/snapshot_cache.h"

#include <fmt/format.h>

#include "faults/process/criu_probe.h"
#include "fuzz/case/user_input.h"

namespace unplug::fuzz {

Option BranchOption() {
  return {"branch", Option::Type::kText, "auto|criu|rerun",
          "How a run with an injected error starts: from a snapshot of CRIU, or anew "
          "(default: auto)"};
}

Branching BranchingOf(const Settings& settings) {
  const std::string word = SettingOf(settings, "branch");
  return static_cast<Branching>(
      word.empty() ? 0 : Choose("--branch", word, std::array{"auto", "criu", "rerun"}));
}

std::string CriuFor(Branching branching, const Monitor& monitor) try {
  return branching == Branching::kFromStart ? "" : faults::FindWorkingCriu();
} catch (const faults::CriuError& error) {
  SnapshotCache(branching, monitor).GiveUp(error.what());
  return "";
}

void SnapshotCache::Take(faults::Recorder& recorder) try {
  snapshots_.push_back(recorder.TakeSnapshot());
} catch (const faults::CriuError& error) {
  // What stood in the way, such as a network connection, may be gone by the next time.
  trouble_ = error.what();
}

void SnapshotCache::EndRecording() {
  const std::string trouble = std::exchange(trouble_, "");
  if (snapshots_.empty() && !trouble.empty()) GiveUp(trouble);
}

void SnapshotCache::GiveUp(const std::string& reason) {
  snapshots_.clear();
  const std::string line = reason.substr(0, reason.find('\n'));
  if (branching_ == Branching::kCriu)
    throw faults::CriuError(fmt::format(
        "--branch criu cannot work: {}; --branch auto would rerun from the start", line));
  monitor_.tell(
      "the search is slower without snapshots, since each injected error takes a run from the "
      "start: " +
      line);
}

bool SnapshotCache::Branch(faults::Call call, uint32_t number,
                           const std::function<void(const faults::Snapshot*)>& record) {
  const auto later = std::ranges::find_if(snapshots_, [&](const faults::Snapshot& snapshot) {
    return snapshot.state.injector.CallsSoFar(call) > number;
  });
  if (later != snapshots_.begin()) {
    try {
      record(&*std::prev(later));
      return true;
    } catch (const std::runtime_error& error) {
      // Also where the programs came back, and then failed before they met the error.
      GiveUp(error.what());
    }
  }
  record(nullptr);
  return false;
}

}  // namespace unplug::fuzz
