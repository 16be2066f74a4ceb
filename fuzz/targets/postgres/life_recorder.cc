#include "fuzz/targets/postgres/life_recorder.h"

#include <algorithm>

#include "fuzz/search/injections.h"
#include "fuzz/targets/postgres/probes.h"
#include "fuzz/targets/process/snapshot_cache.h"

namespace unplug::fuzz::postgres {
namespace {

using faults::Call;

constexpr Seconds kTimeForBackendsToEnd{0.01};

}  // namespace

LifeRecorder::LifeRecorder(const Context& context, const Life& life, faults::DiskState start,
                           oracle::Contents contents)
    : context_(context),
      life_(life),
      start_(std::move(start)),
      contents_(std::move(contents)),
      settings_(
          SettingsFor(context.knobs, context.campaign.installation, context.campaign.of_user)),
      has_errors_(std::ranges::any_of(life.injections, CanBeRecorded)),
      snapshots_(context.campaign.branching, context.dirs.monitor) {
  for (const std::vector<Operation>& client : life.clients) {
    const auto middle = client.begin() + (has_errors_ ? std::ssize(client) / 2 : 0);
    halves_[0].emplace_back(client.begin(), middle);
    halves_[1].emplace_back(middle, client.end());
  }
}

RecordedLife LifeRecorder::NewRecordedLife() const {
  return {{faults::Journal(start_)}, {oracle::Ledger(contents_)}, faults::kNever};
}

void LifeRecorder::WarmUp(Server& server, RecordedLife& recorded) {
  if (!server.AwaitReady()) {
    recorded.failure = server.failure();
    return;
  }
  recorded.ready_at = server.recorder().Promise("the server is ready");
  ClientContext clients{server, context_.knobs, context_.rows, recorded.log, context_.tally};
  ClientLoop loop(clients, context_.fibers);
  recorded.failure = loop.Prepare(life_.clients);
  if (!recorded.failure) recorded.failure = loop.Perform(halves_[0]);
}

void LifeRecorder::Finish(Server& server, RecordedLife& recorded) {
  ClientContext clients{server, context_.knobs, context_.rows, recorded.log, context_.tally};
  if (!recorded.failure)
    recorded.failure = ClientLoop(clients, context_.fibers).Perform(halves_[1]);
  server.recorder().Release();
  // For what goes wrong as the last backends end.
  server.Linger(kTimeForBackendsToEnd);
  if (!recorded.failure) recorded.failure = server.failure();
  if (server.has_panicked() && !recorded.failure) ++context_.tally.probes[kPanicAfterIoError];
  recorded.recording = server.Finish();
  try {
    for (const oracle::Reading& reading : recorded.log.readings)
      recorded.log.ledger.Check(reading, context_.rows.sent());
  } catch (const oracle::Violation& violation) {
    if (!recorded.failure) recorded.failure = violation.failure();
  }
}

RecordedLife LifeRecorder::RecordTrunk() {
  const std::string criu = has_errors_ ? context_.campaign.criu : "";
  context_.dirs.counts_reads =
      std::ranges::count(life_.injections, Call::kRead, &faults::Injection::call) > 0;
  Server server(context_.dirs, start_, settings_, criu);
  RecordedLife recorded = NewRecordedLife();
  WarmUp(server, recorded);
  if (!criu.empty() && !recorded.failure) {
    // So that there are fewer processes to save.
    server.Linger(kTimeForBackendsToEnd);
    snapshots_.Take(server.recorder());
    snapshots_.EndRecording();
    warm_ = recorded;
  }
  if (const faults::Schedule& schedule = life_.schedule; schedule.slow_place_odds > 0)
    server.recorder().ChooseStalls(faults::SeededStalls(schedule.seed, schedule.slow_place_odds));
  const faults::Injector warm = server.recorder().injector();
  Finish(server, recorded);
  for (size_t kind = 0; kind < faults::kCallKinds; ++kind) {
    const auto call = static_cast<Call>(kind);
    warm_calls_.at(kind) = warm.CallsSoFar(call);
    later_calls_.at(kind) = server.recorder().injector().CallsSoFar(call) - warm.CallsSoFar(call);
  }
  return recorded;
}

std::optional<uint32_t> LifeRecorder::NumberOf(const faults::Injection& injection) const {
  const auto kind = static_cast<size_t>(injection.call);
  if (later_calls_.at(kind) == 0) return std::nullopt;
  return warm_calls_.at(kind) + injection.first % later_calls_.at(kind);
}

RecordedLife LifeRecorder::RecordBranch(faults::Injection injection, const faults::Snapshot* from) {
  std::optional<Server> server;
  RecordedLife recorded = from == nullptr ? NewRecordedLife() : warm_.value();
  if (from == nullptr) WarmUp(server.emplace(context_.dirs, start_, settings_), recorded);
  if (from != nullptr) server.emplace(context_.dirs, *from, context_.campaign.criu);
  // Another warm-up makes another number of calls.
  faults::Injector& injector = server->recorder().injector();
  injection.first +=
      injector.CallsSoFar(injection.call) - warm_calls_.at(static_cast<size_t>(injection.call));
  injector.Add(injection);
  Finish(*server, recorded);
  return recorded;
}

}  // namespace unplug::fuzz::postgres
