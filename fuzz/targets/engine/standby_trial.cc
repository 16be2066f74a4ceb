#include "fuzz/targets/engine/standby_trial.h"

#include <algorithm>

#include "fuzz/search/injections.h"
#include "fuzz/targets/engine/standby_life.h"
#include "fuzz/workload/mistakes.h"

namespace unplug::fuzz {
namespace {

constexpr int kMaxEpisodes = 6;
constexpr uint32_t kMinBuffers = 8;
constexpr uint64_t kPromotionOdds = 4;

}  // namespace

void StandbyTrial::StandbyLife::Run() {
  for (int number = 1; number <= kMaxEpisodes && !finished_ && !primary_.context.database.stopped();
       ++number) {
    const uint64_t messages =
        number == kMaxEpisodes ? UINT64_MAX : random_.Between(1, random_.Between(1, 200));
    faults::Disk disk(scheduler_, trial_.disk_, DrawErrors());
    const bool seeds = disk.cache().FindFile(format::kControlFile) == nullptr;
    is_copy_ = !seeds && number < kMaxEpisodes && random_.OneIn(kPromotionOdds);
    BeginEpisode(disk);
    if (is_copy_) {
      PromoteCopy(disk, messages);
      continue;
    }
    seeds ? Seed(disk) : Serve(disk, messages);
    episode_->journal = disk.journal();
    trial_.GoOnFrom(*episode_, disk.journal().next_sequence());
    // Also for no reason, so that seeds are taken in the midst of work.
    if (std::exchange(too_far_behind_, false) ||
        (!seeds && !finished_ && number < kMaxEpisodes - 1 && random_.OneIn(8))) {
      Say("the standby starts anew, on an empty disk");
      trial_.disk_ = faults::DiskState(*trial_.run_.profile);
    } else if (!seeds || random_.OneIn(4)) {
      OfferCrash(disk);
    }
  }
}

std::vector<faults::Injection> StandbyTrial::StandbyLife::DrawErrors() {
  std::vector<faults::Injection> errors;
  for (faults::Injection error : life_.injections) {
    error.first = static_cast<uint32_t>(random_.Between(0, error.first / 2));
    if (CanBeRecorded(error) && random_.OneIn(2)) errors.push_back(error);
  }
  return errors;
}

void StandbyTrial::StandbyLife::BeginEpisode(faults::Disk& disk) {
  episode_ = std::make_shared<Episode>();
  episode_->shown.emplace_back(0, trial_.shown_);
  const auto note = [this, &disk] {
    if (is_copy_) return;
    trial_.moments_.push_back(
        {primary_disk().journal().next_sequence(), episode_, disk.journal().next_sequence()});
  };
  note();
  disk.Listen([this, note, &disk](const faults::EntryPtr& entry, const auto&) {
    note();
    if (!primary_.context.trace) return;
    TraceEvent line = EventFor(*entry, disk.cache(), scheduler_);
    Say("on the standby's disk: " + line.text);
  });
}

void StandbyTrial::StandbyLife::Seed(faults::Disk& disk) {
  Say("seed the standby");
  SimEnv env(scheduler_, disk, env_options_(random_.Next()));
  try {
    engine::SeedWriter writer(env);
    primary_.context.database.SendSeed(writer);
  } catch (const engine::Error& error) {
    CheckExpected(error, disk.has_failed_a_call() ? disk : primary_disk());
  }
}

void StandbyTrial::StandbyLife::Serve(faults::Disk& disk, uint64_t messages) {
  Say("start the standby");
  WatchedEnv watched(scheduler_, disk, trial_.options_, env_options_(random_.Next()));
  try {
    engine::DatabaseOptions options = trial_.options_;
    // Or its readers would keep every page in memory, and replay would never have to fetch one.
    if (!random_.OneIn(4)) options.buffers = kMinBuffers;
    engine::Database standby(watched.env(), options);
    ServeReaders(standby, disk, messages);
    if (!standby.stopped())
      standby.standby() == nullptr ? WorkAsPrimary(standby, disk) : EndAsStandby(standby);
  } catch (const engine::Error& error) {
    if (!disk.has_failed_a_call())
      throw oracle::Violation("recovery-failed", "the standby cannot start and go on: {}",
                              error.what());
    CheckExpected(error, disk);
  }
  watched.CheckEnd();
}

void StandbyTrial::StandbyLife::EndAsStandby(engine::Database& standby) {
  if (random_.OneIn(4)) {
    engine::Session session(standby);
    ExpectRefusal(DrawWriteOnStandby(session, random_));
  }
  if (random_.OneIn(4)) standby.Close();
}

StandbyTrial::StandbyTrial(const Run& run, const TrialContext& context,
                           engine::DatabaseOptions options)
    : run_(run), context_(context), options_(std::move(options)), disk_(*run.profile) {
  options_.background_work = false;
  options_.buffers = std::max(options_.buffers, kMinBuffers);
}

size_t StandbyTrial::Episode::ShownBefore(faults::Sequence point) const {
  return std::prev(std::ranges::partition_point(
                       shown, [&](const auto& entry) { return entry.first <= point; }))
      ->second;
}

void StandbyTrial::GoOnFrom(const Episode& episode, faults::Sequence point) {
  disk_ = episode.journal->start();
  episode.journal->Advance(disk_, point);
  shown_ = episode.ShownBefore(point);
}

void StandbyTrial::Rewind(faults::Sequence point) {
  if (moments_.empty()) return;
  const auto later = std::ranges::upper_bound(moments_, point, {}, &Moment::primary_point);
  const Moment& moment = later == moments_.begin() ? *later : *std::prev(later);
  GoOnFrom(*moment.episode, moment.point);
  moments_.clear();
}

void StandbyTrial::RunBeside(const Primary& primary, const Life& life,
                             const EnvOptions& env_options) {
  StandbyLife(*this, primary, life, env_options).Run();
}

}  // namespace unplug::fuzz
