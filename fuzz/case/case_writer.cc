#include <fmt/format.h>

#include "fuzz/case/case_file.h"
#include "fuzz/case/keywords.h"

namespace unplug::fuzz {
namespace {

template <size_t Count, typename Enum>
std::string_view Word(const keywords::Words<Count>& words, Enum value) {
  return words.at(static_cast<size_t>(value));
}

std::string Quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    const auto byte = static_cast<uint8_t>(c);
    if (byte < ' ' || byte > '~' || c == '\\') {
      quoted += fmt::format("\\{:02x}", byte);
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

class Writer {
 public:
  template <typename... Args>
  void Line(size_t depth, fmt::format_string<Args...> pattern, Args&&... args) {
    const std::string line = fmt::format(pattern, std::forward<Args>(args)...);
    checksum_ = keywords::Checksum(checksum_, line);
    text_.append(2 * depth, ' ').append(line) += '\n';
  }

  // A line of text for each line of the value.
  void Setting(const std::string& name, std::string_view value) {
    do {
      const size_t length = std::min(value.find('\n'), value.size() - 1) + 1;
      Line(0, "setting {} {}", name, Quote(value.substr(0, length)));
      value.remove_prefix(std::min(length, value.size()));
    } while (!value.empty());
  }

  void Crash(const PlannedCrash& crash) {
    Line(1, "crash {} before {}", Word(keywords::kCrashes, crash.plan.kind), crash.point);
    if (crash.occasion > 0) Line(2, "occasion {}", crash.occasion);
    for (const faults::Harm& harm : crash.plan.harms) {
      std::string detail = harm.is_cut() ? fmt::format(" {}", harm.length) : "";
      if (!harm.kept_sectors.empty()) detail += ' ';
      for (const bool kept : harm.kept_sectors) detail += kept ? '1' : '0';
      Line(2, "entry {} {}{}", harm.operation, Word(keywords::kFates, harm.fate), detail);
    }
    if (const std::optional<faults::Damage>& damage = crash.plan.damage) {
      Line(2, "damage {} inode {} at {}", Word(keywords::kDamages, damage->kind),
           static_cast<uint32_t>(damage->inode), damage->offset);
    }
  }

  void OneLife(const Life& life, const std::vector<std::string>& operations) {
    Line(0, "life seed {:#x} points {} states {}", life.seed, life.crash_points,
         life.states_per_point);
    if (life.aim) Line(1, "aim {}", Quote(*life.aim));
    const faults::Schedule& schedule = life.schedule;
    Line(1, "schedule {} seed {:#x} switch {} stall {} mark {} wake {} longest {}",
         Word(keywords::kStrategies, schedule.strategy), schedule.seed,
         schedule.mean_steps_per_switch, schedule.mean_steps_per_stall, schedule.mark_stall_odds,
         schedule.wake_stall_odds, schedule.max_stall_steps);
    if (schedule.slow_place_odds > 0) Line(2, "slow-places {}", schedule.slow_place_odds);
    if (schedule.aimed_stall_odds > 0) Line(2, "aimed-stalls {}", schedule.aimed_stall_odds);
    for (const faults::Injection& injection : life.injections) {
      Line(1, "inject {} {} from {} count {}", Word(keywords::kCalls, injection.call),
           Word(keywords::kErrors, injection.error), injection.first, injection.count);
    }
    for (const std::vector<Operation>& client : life.clients) {
      Line(1, "client");
      for (const Operation& operation : client) {
        Line(2, "do {} {}", operations.at(operation.kind), fmt::join(operation.arguments, " "));
        if (!operation.text.empty()) Line(3, "text {}", Quote(operation.text));
      }
    }
    for (const PlannedCrash& crash : life.crashes) Crash(crash);
    if (!life.other_disk_crashes) return;
    Line(1, "other-disk");
    for (const PlannedCrash& crash : *life.other_disk_crashes) Crash(crash);
  }

  std::string Finish() { return text_ + fmt::format("end {:#x}\n", checksum_); }

 private:
  std::string text_;
  uint64_t checksum_ = 0;
};

}  // namespace

std::string FormatCase(const Case& saved, const std::vector<std::string>& operations) {
  const Run& run = saved.run;
  Writer writer;
  writer.Line(0, "{} {}", keywords::kMagic, kCaseFormatVersion);
  if (!saved.kind.empty()) writer.Line(0, "finding {} {}", saved.kind, Quote(saved.summary));
  writer.Line(0, "digest {:#x}", saved.digest);
  writer.Line(0, "seed {:#x}", run.seed);
  writer.Line(0, "fs {}", run.profile->name);
  for (const faults::Fault fault : faults::kFaults) {
    if (run.faults.Has(fault)) writer.Line(0, "fault {}", NameOf(fault));
  }
  if (!run.omitted_sync.empty()) writer.Line(0, "omit-sync {}", Quote(run.omitted_sync));
  for (const auto& [name, value] : run.knobs) writer.Line(0, "knob {} {}", name, value);
  for (const Life& life : run.lives) writer.OneLife(life, operations);
  for (const auto& [name, value] : saved.settings) writer.Setting(name, value);
  return writer.Finish();
}

}  // namespace unplug::fuzz
