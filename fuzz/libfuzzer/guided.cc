#include "fuzz/libfuzzer/guided.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "fuzz/case/keywords.h"
#include "fuzz/search/campaign.h"
#include "fuzz/search/encoding.h"

namespace unplug::fuzz {
namespace {

constexpr const char* kChannelVariable = "UNPLUG_WORKER_CHANNEL";
constexpr size_t kProbeCounters = 512;

std::vector<std::string> CommandLine(const GuidedOptions& options, uint64_t seed) {
  std::vector<std::string> words = {
      options.program,
      // To libFuzzer zero means a seed from the clock.
      fmt::format("-seed={}", seed % INT32_MAX + 1), fmt::format("-max_len={}", kMaxInputBytes),
      fmt::format("-reload={}", options.repeatable ? 0 : 30),
      fmt::format("-entropic_scale_per_exec_time={}", options.repeatable ? 0 : 1),
      // The campaign keeps the time, answers signals, and saves the cases.
      "-timeout=0", "-report_slow_units=1000000", "-handle_int=0", "-handle_term=0",
      "-exact_artifact_path=/dev/null", "-verbosity=0", "-print_funcs=0", "-detect_leaks=0",
      // Memory grows with the corpus, which is no fault of the run at hand.
      "-rss_limit_mb=0", "-malloc_limit_mb=2048",
      // Each edit is a run of its own, and no file of the user's corpus is replaced.
      "-mutate_depth=1", "-reduce_inputs=0",
      // How often a line runs says little, and would make nearly each input new.
      "-use_counters=0"};
  words.insert(words.end(), options.corpus.begin(), options.corpus.end());
  return words;
}

[[noreturn]] void Become(std::vector<std::string> words, const Channel& channel) {
  for (const int descriptor : {channel.socket, channel.notes}) fcntl(descriptor, F_SETFD, 0);
  setenv(kChannelVariable, fmt::format("{} {}", channel.socket, channel.notes).c_str(), 1);
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execv(arguments[0], arguments.data());
  fmt::print(stderr, "could not run {}: {}\n", words[0], std::strerror(errno));
  _exit(1);
}

}  // namespace

Launcher GuidedLauncher(GuidedOptions options) {
  return [options = std::move(options)](uint64_t seed) {
    auto worker = std::make_unique<Worker>(
        [&](const Channel& channel) { Become(CommandLine(options, seed), channel); });
    // The limits go as an empty run.
    const FaultLimits& limits = options.limits;
    const Run run{0, limits.faults, limits.profile, limits.omitted_sync, {}, {Life()}};
    worker->Send(FormatCase({run, options.settings}, {}));
    return worker;
  };
}

GuidedFuzzer::GuidedFuzzer(const MakeTarget& make_target, Settings settings,
                           std::span<uint8_t> counters, FaultLimits limits)
    : counters_(counters) {
  if (const char* descriptors = std::getenv(kChannelVariable)) {
    Channel& channel = channel_.emplace();
    std::istringstream(descriptors) >> channel.socket >> channel.notes;
    Case setup = ParseCase(channel.Request(), {});
    limits = {setup.run.faults, setup.run.profile, setup.run.omitted_sync};
    settings = std::move(setup.settings);
  }
  target_ = make_target(settings);
  mutator_ = std::make_unique<Mutator>(*target_, limits);
  operations_ = target_->info().operations;
}

std::optional<Run> GuidedFuzzer::Read(faults::Bytes input) const {
  return mutator_->Read({reinterpret_cast<const char*>(input.data()), input.size()});
}

size_t GuidedFuzzer::Write(const Run& run, faults::MutableBytes out) const {
  const std::string text = FormatCase({run}, operations_);
  if (text.size() > out.size()) return 0;
  std::ranges::copy(text, out.begin());
  return text.size();
}

size_t GuidedFuzzer::Mutate(faults::MutableBytes buffer, size_t length, uint64_t seed) const {
  const std::optional<Run> run = Read(buffer.first(length));
  seed = faults::Mix(faults::Hash(buffer.first(length)), seed);
  if (!run) return Write(mutator_->Fresh(seed), buffer);
  const auto newest = new_lives_.find(run->seed);
  return Write(mutator_->Mutate(*run, seed, newest == new_lives_.end() ? 0 : newest->second),
               buffer);
}

size_t GuidedFuzzer::CrossOver(faults::Bytes first, faults::Bytes second, faults::MutableBytes out,
                               uint64_t seed) const {
  const std::optional<Run> one = Read(first);
  const std::optional<Run> other = Read(second);
  seed = faults::Mix(faults::Hash(first), seed);
  return one && other ? Write(mutator_->CrossOver(*one, *other, seed), out) : 0;
}

void GuidedFuzzer::Count(size_t counter, uint64_t times) {
  uint8_t& count = counters_[counter % counters_.size()];
  count = static_cast<uint8_t>(std::min<uint64_t>(count + times, UINT8_MAX));
}

RunResult GuidedFuzzer::Perform(const Run& run) {
  if (channel_) channel_->Note(FormatCase({run}, operations_));
  const auto count = [&](const Situation& situation) {
    const size_t operation = situation.operation ? *situation.operation + 1 : 0;
    const size_t pair = operation * faults::kFaults.size() + static_cast<size_t>(situation.fault);
    Count(kProbeCounters + pair * Situation::kPhases + static_cast<size_t>(situation.phase), 1);
  };
  const auto note = [&](uint64_t feature, size_t life) {
    const size_t first =
        kProbeCounters + (operations_.size() + 1) * faults::kFaults.size() * Situation::kPhases;
    Count(first + feature % (counters_.size() - std::min(first, counters_.size() / 2)), 1);
    if (features_.insert(feature).second) new_lives_[run.seed] = life;
  };
  RunResult result = fuzz::Perform(*target_, run, context_,
                                   {.observer = {.on_situation = count, .on_feature = note}});
  // A probe has the same counter in every run, also one that the target has not declared.
  const Counts declared = EmptySummary(*target_, "", 0).tally.probes;
  for (const auto& [probe, hits] : result.tally.probes) {
    const auto at = declared.find(probe);
    Count(at == declared.end() ? faults::Hash(probe) % kProbeCounters
                               : static_cast<size_t>(std::distance(declared.begin(), at)),
          hits);
  }
  return result;
}

// A reply waits until libFuzzer is back for the next input, and so has saved the last one: the
// campaign may then end this process at any time.
void GuidedFuzzer::AwaitTurn(const Channel& channel) {
  for (;;) {
    if (!reply_.empty()) channel.Reply(reply_);
    const std::string request = channel.Request();
    if (!request.starts_with(keywords::kMagic)) return;
    reply_ = EncodeResult(Perform(ParseCase(request, operations_).run));
  }
}

bool GuidedFuzzer::Test(faults::Bytes input) {
  const std::optional<Run> run = Read(input);
  if (!run) return false;
  if (channel_) AwaitTurn(*channel_);
  const RunResult result = Perform(*run);
  if (channel_) {
    reply_ = EncodeResult(result);
  } else if (result.finding()) {
    fmt::print(
        stderr, "{}\n  {}\n  {} takes the input that libFuzzer now saves\n", result.finding()->id(),
        result.finding()->failure.message,
        target_->info().is_trusted ? "`unplug replay`" : "UNPLUG_CASE, for the test program,");
    std::abort();
  }
  return !result.finding();
}

}  // namespace unplug::fuzz
