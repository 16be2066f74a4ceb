#include "fuzz/targets/program/court.h"

#include <fmt/core.h>

#include <algorithm>

namespace unplug::fuzz {
namespace {

// Words that look generated give way to a star: counters, hashes, and the names of mkstemp.
std::string Pattern(std::string_view name, bool is_directory) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0; };
  const auto is_odd = [](unsigned char c) { return std::isdigit(c) != 0 || std::isupper(c) != 0; };
  if (is_directory && name.size() == 2 && std::ranges::all_of(name, ::isxdigit)) return "*";
  std::string pattern;
  while (!name.empty()) {
    const size_t length = std::ranges::find_if_not(name, is_letter) - name.begin();
    const std::string_view word = name.substr(0, std::max<size_t>(length, 1));
    if (word.starts_with("tmp") && word != name) return pattern + "tmp*";
    const bool generated = word.size() >= 6 && std::ranges::any_of(word.substr(1), is_odd) &&
                           !std::ranges::all_of(word, ::isupper);
    const bool hexadecimal = word.size() >= 4 && std::ranges::all_of(word, ::isxdigit);
    pattern += generated || hexadecimal || std::ranges::all_of(word, ::isdigit) ? "*" : word;
    name.remove_prefix(word.size());
  }
  std::erase_if(pattern, ::isdigit);
  return pattern;
}

void AddPatterns(const faults::Image& image, faults::Inode directory, const std::string& prefix,
                 std::map<faults::Inode, std::string>& patterns) {
  for (const auto& [name, child] : image.Get(directory).entries) {
    const std::string pattern = prefix + Pattern(name, image.Get(child).is_directory);
    patterns.emplace(child, pattern);
    AddPatterns(image, child, pattern + '/', patterns);
  }
}

}  // namespace

Scene SceneOf(const faults::CrashState& state) {
  const std::vector<faults::Deviation>& deviations = state.plan.deviations;
  return {state.disk.Cached(), state.point(),
          deviations.empty() ? state.point() : deviations[0].operation, state.lied};
}

Court::Court(const faults::Recording& recording, const Scenario& scenario, Clerk& clerk)
    : recording_(recording),
      scenario_(scenario),
      clerk_(clerk),
      history_(recording),
      judge_(MakeJudge(scenario, history_, clerk)),
      patterns_{{faults::kRootInode, "."}},
      disk_(recording.journal.start()) {
  for (const faults::Sequence moment : {faults::Sequence{0}, recording.journal.next_sequence()})
    AddPatterns(history_.At(moment), faults::kRootInode, "", patterns_);
}

const faults::DiskState& Court::DiskBefore(const Incident& incident) {
  if (disk_.next_sequence() > incident.point || dropped_from_ != incident.dropped_from)
    disk_ = recording_.journal.start();
  dropped_from_ = incident.dropped_from;
  recording_.journal.Advance(disk_, incident.point, dropped_from_);
  return disk_;
}

Scene Court::SceneOf(const Incident& incident) {
  return fuzz::SceneOf(faults::CrashState(DiskBefore(incident), incident.plan));
}

std::optional<faults::Failure> Court::Try(const Incident& incident) {
  if (!Permits(DiskBefore(incident), incident.plan)) return std::nullopt;
  return judge_->Rule(SceneOf(incident)).failure;
}

std::string Court::PatternOf(faults::Inode inode) const {
  const auto found = patterns_.find(inode);
  return found == patterns_.end() ? "a temporary file" : found->second;
}

std::string Court::SignatureOf(faults::Sequence entry) const {
  using Kind = faults::Entry::Kind;
  const faults::Entry& made = recording_.journal.At(entry);
  if (made.kind == Kind::kPromise)
    return recording_.origins[entry].call == faults::kExitCall ? "exit" : "line";
  const char* what = made.changes_data() ? "data" : made.kind == Kind::kUnlink ? "removal" : "name";
  return fmt::format("{} of {}", what, PatternOf(made.inode));
}

}  // namespace unplug::fuzz
