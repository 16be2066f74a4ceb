#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "fuzz/case/case_file.h"
#include "fuzz/case/keywords.h"
#include "fuzz/case/number.h"
#include "fuzz/case/text.h"

namespace unplug::fuzz {
namespace {

constexpr std::string_view kSpace = " \t\r";
constexpr uint32_t kMaxPoints = 10'000;

std::string_view Trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

// The words of one line, taken from the left.
class Line {
 public:
  Line(std::string_view text, size_t number) : rest_(text), number_(number) {}

  bool empty() const { return rest_.empty(); }

  void Require(bool condition, std::string_view problem) const {
    if (!condition) throw BadCase(fmt::format("line {}: {}", number_, problem));
  }

  std::string_view Word() {
    Require(!empty(), "it ends too early");
    const std::string_view word = rest_.substr(0, rest_.find_first_of(kSpace));
    rest_ = Trim(rest_.substr(word.size()));
    return word;
  }

  template <typename T = uint64_t>
  T Number(std::string_view label = "") {
    if (!label.empty() && Word() != label)
      Require(false, fmt::format("the word \"{}\" is expected", label));
    const std::string_view word = Word();
    const bool hex = word.starts_with("0x");
    return Digits<T>(word.substr(hex ? 2 : 0), hex ? 16 : 10);
  }

  template <typename T, typename Names>
  T OneOf(const Names& names, std::string_view what) {
    const auto found = std::ranges::find(names, Word());
    if (found == names.end()) Require(false, fmt::format("this is no known {}", what));
    return static_cast<T>(found - names.begin());
  }

  // The rest of the line.
  std::string Quoted() {
    Require(rest_.size() >= 2 && rest_.front() == '"' && rest_.back() == '"',
            "text in double quotes is expected");
    const std::string_view quoted = rest_.substr(1, rest_.size() - 2);
    rest_ = {};
    std::string text;
    for (size_t at = 0; at < quoted.size(); ++at) {
      text += quoted[at] == '\\' ? static_cast<char>(Digits<uint8_t>(quoted.substr(at + 1, 2), 16))
                                 : quoted[at];
      if (quoted[at] == '\\') at += 2;
    }
    return text;
  }

  // The latest item, for a line that belongs to one.
  template <typename T>
  T& Last(std::vector<T>& items, std::string_view what) const {
    if (items.empty()) Require(false, fmt::format("this belongs under a {}", what));
    return items.back();
  }

  template <typename T>
  T& Add(std::vector<T>& items, size_t most = kMaxCaseItems) const {
    if (items.size() == most) Require(false, fmt::format("there are more than {} of these", most));
    return items.emplace_back();
  }

 private:
  template <typename T>
  T Digits(std::string_view digits, int base) const {
    const std::optional<T> value = ParseNumber<T>(digits, base);
    Require(value.has_value(), "a number is malformed or too large");
    return *value;
  }

  std::string_view rest_;
  size_t number_;
};

void ReadSchedule(Line& line, faults::Schedule& schedule) {
  schedule = {line.OneOf<faults::Schedule::Strategy>(keywords::kStrategies, "strategy"),
              line.Number("seed"),
              line.Number<uint32_t>("switch"),
              line.Number<uint32_t>("stall"),
              line.Number<uint32_t>("mark"),
              line.Number<uint32_t>("wake"),
              line.Number<uint32_t>("longest")};
  line.Require(schedule.max_stall_steps > 0, "the longest stall must be at least 1");
}

void ReadInjection(Line& line, faults::Injection& injection) {
  injection = {line.OneOf<faults::Call>(keywords::kCalls, "call"),
               line.OneOf<faults::InjectedError>(keywords::kErrors, "error"),
               line.Number<uint32_t>("from"), line.Number<uint32_t>("count")};
  line.Require(IsPossible(injection), "no kernel does this to that call");
}

void ReadHarm(Line& line, faults::CrashPlan& plan) {
  const faults::Sequence least = plan.harms.empty() ? 0 : plan.harms.back().operation + 1;
  faults::Harm& harm = line.Add(plan.harms);
  harm = {line.Number(), line.OneOf<faults::Fate>(keywords::kFates, "fate")};
  line.Require(harm.operation >= least, "entries must come in rising order");
  if (harm.is_cut()) harm.length = line.Number();
  if (!harm.is_torn() || (harm.fate == faults::Fate::kStale && line.empty())) return;
  for (const char kept : line.Word()) {
    line.Require(kept == '0' || kept == '1', "a 0 or a 1 is expected for each sector");
    harm.kept_sectors.push_back(kept == '1');
  }
}

void ReadIntoLife(std::string_view keyword, Line& line, const std::vector<std::string>& operations,
                  Life& life) {
  std::vector<PlannedCrash>& crashes =
      life.other_disk_crashes ? *life.other_disk_crashes : life.crashes;
  if (keyword == "schedule") {
    ReadSchedule(line, life.schedule);
  } else if (keyword == "slow-places") {
    life.schedule.slow_place_odds = line.Number<uint32_t>();
  } else if (keyword == "aimed-stalls") {
    life.schedule.aimed_stall_odds = line.Number<uint32_t>();
  } else if (keyword == "aim") {
    life.aim = line.Quoted();
  } else if (keyword == "inject") {
    ReadInjection(line, line.Add(life.injections));
  } else if (keyword == "client") {
    line.Add(life.clients, kMaxCaseClients);
  } else if (keyword == "do") {
    Operation& operation = line.Add(line.Last(life.clients, "client"));
    operation.kind = line.OneOf<uint32_t>(operations, "operation");
    for (uint32_t& argument : operation.arguments) argument = line.Number<uint32_t>();
  } else if (keyword == "text") {
    line.Last(line.Last(life.clients, "client"), "do").text = line.Quoted();
  } else if (keyword == "other-disk") {
    life.other_disk_crashes.emplace();
  } else if (keyword == "occasion") {
    line.Last(crashes, "crash").occasion = line.Number<uint32_t>();
  } else if (keyword == "crash") {
    PlannedCrash& crash = line.Add(crashes, kMaxCaseLives);
    crash.plan.kind = line.OneOf<faults::CrashPlan::Kind>(keywords::kCrashes, "crash");
    crash.point = line.Number("before");
  } else {
    faults::CrashPlan& plan = line.Last(crashes, "crash").plan;
    line.Require(plan.kind == faults::CrashPlan::Kind::kPowerLoss,
                 "only a power loss harms the disk");
    if (keyword == "entry") return ReadHarm(line, plan);
    plan.damage = {line.OneOf<faults::Damage::Kind>(keywords::kDamages, "damage"),
                   faults::Inode{line.Number<uint32_t>("inode")}, line.Number("at")};
  }
}

void ReadLine(Line& line, const std::vector<std::string>& operations, Case& saved) {
  constexpr keywords::Words<13> kLifeKeywords = {
      "schedule", "slow-places", "aimed-stalls", "aim",    "inject",   "client",    "do",
      "text",     "crash",       "entry",        "damage", "occasion", "other-disk"};
  Run& run = saved.run;
  const std::string_view keyword = line.Word();
  if (std::ranges::count(kLifeKeywords, keyword) > 0) {
    ReadIntoLife(keyword, line, operations, line.Last(run.lives, "life"));
  } else if (keyword == "life") {
    Life& life = line.Add(run.lives, kMaxCaseLives);
    life = {.seed = line.Number("seed"),
            .crash_points = line.Number<uint32_t>("points"),
            .states_per_point = line.Number<uint32_t>("states")};
    line.Require(life.crash_points <= kMaxPoints && life.states_per_point <= kMaxPoints,
                 "there are too many points or states");
  } else if (keyword == "finding") {
    saved.kind = line.Word();
    saved.summary = line.Quoted();
  } else if (keyword == "digest" || keyword == "seed") {
    (keyword == "seed" ? run.seed : saved.digest) = line.Number();
  } else if (keyword == "fs") {
    run.profile = faults::FindProfile(line.Word());
    line.Require(run.profile != nullptr, "this is no known file system");
  } else if (keyword == "fault") {
    run.faults.Add(line.OneOf<faults::Fault>(faults::kFaultNames, "fault"));
  } else if (keyword == "omit-sync") {
    run.omitted_sync = line.Quoted();
  } else {
    line.Require(keyword == "knob" || keyword == "setting", "it starts with no known word");
    const std::string name(line.Word());
    if (keyword == "knob") run.knobs[name] = line.Number();
    if (keyword == "setting") saved.settings[name] += line.Quoted();
  }
  line.Require(line.empty(), "it goes on too long");
}

void ReadFirstLine(Line& line) {
  if (line.Word() != keywords::kMagic)
    throw BadCase(
        fmt::format("it is no case file: it does not start with \"{}\"", keywords::kMagic));
  if (const uint64_t version = line.Number(); version == 0 || version > kCaseFormatVersion) {
    throw BadCase(fmt::format(
        "it has format version {}, and this unplug reads version {}; use a newer unplug", version,
        kCaseFormatVersion));
  }
}

}  // namespace

const std::string& RequiredSetting(const Settings& settings, const std::string& name) {
  if (!settings.contains(name)) throw BadCase(fmt::format("it has no \"{}\"", name));
  return settings.at(name);
}

uint64_t NumberSetting(const Settings& settings, const std::string& name) {
  const std::optional<uint64_t> number = ParseNumber<uint64_t>(RequiredSetting(settings, name), 10);
  if (!number) throw BadCase(fmt::format("its \"{}\" is no number", name));
  return *number;
}

std::string TargetOfCase(std::string_view text) {
  const std::string start = fmt::format("setting {} \"", kTargetSetting);
  // Quotes inside a value are escaped, so this can only be the line itself, or a comment.
  for (size_t at = 0; (at = text.find(start, at)) != std::string_view::npos;) {
    const size_t line = text.rfind('\n', at) + 1;
    const bool starts_line = Trim(text.substr(line, at - line)).empty();
    at += start.size();
    if (starts_line) return std::string(text.substr(at, text.find_first_of("\"\n", at) - at));
  }
  return "";
}

Case ParseCase(std::string_view text, const std::vector<std::string>& operations) {
  text = WithoutByteOrderMark(text);
  Case saved;
  std::optional<uint64_t> checksum;
  bool ended = false;
  for (size_t number = 1; !text.empty(); ++number) {
    const size_t length = std::min(text.find_first_of("\r\n"), text.size());
    const std::string_view words = Trim(text.substr(0, length));
    text.remove_prefix(
        std::min(length + (text.substr(length).starts_with("\r\n") ? 2 : 1), text.size()));
    if (words.empty() || words.starts_with('#')) continue;
    Line line(words, number);
    line.Require(!ended, "nothing may follow the end");
    if (!checksum) {
      ReadFirstLine(line);
    } else if (Line end = line; end.Word() == "end") {
      ended = true;
      line.Require(end.Word() == "edited" || line.Number("end") == *checksum,
                   "the checksum is wrong, so the file is damaged; after editing a case, make its "
                   "last line \"end edited\"");
    } else {
      ReadLine(line, operations, saved);
    }
    checksum = keywords::Checksum(checksum.value_or(0), words);
  }
  if (!ended) throw BadCase(checksum ? "it is cut off: there is no \"end\" line" : "it is empty");
  if (!saved.run.lives.empty()) return saved;
  if (!saved.settings.contains(kTargetSetting)) throw BadCase("it has no life");
  // In version 1, a case that held only states had no life, and kept its numbers as knobs.
  for (const auto& [name, value] : std::exchange(saved.run.knobs, {}))
    saved.settings[name] = std::to_string(value);
  saved.run.lives.resize(1);
  return saved;
}

}  // namespace unplug::fuzz
