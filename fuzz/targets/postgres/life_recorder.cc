#include "fuzz/targets/postgres/life_recorder.h"

#include <algorithm>

#include "fuzz/targets/postgres/probes.h"
#include "fuzz/targets/program/brancher.h"

namespace unplug::fuzz::postgres {
namespace {

using faults::Call;
using faults::Mishap;

constexpr Seconds kTimeForBackendsToEnd{0.01};

// Reads are not recorded, and Linux interrupts no call on a local file.
bool CanBeRecorded(const faults::Injection& injection) {
  return injection.call != Call::kRead && injection.mishap != Mishap::kInterrupted &&
         injection.mishap != Mishap::kDropped;
}

}  // namespace

LifeRecorder::LifeRecorder(const Supplies& supplies, const Life& life, faults::DiskState start,
                           oracle::Contents contents)
    : supplies_(supplies),
      life_(life),
      start_(std::move(start)),
      contents_(std::move(contents)),
      settings_(
          SettingsFor(supplies.knobs, supplies.ground.installation, supplies.ground.of_user)) {
  std::ranges::copy_if(life.injections, std::back_inserter(injections_), CanBeRecorded);
  for (const std::vector<Operation>& client : life.clients) {
    const auto middle = client.begin() + (injections_.empty() ? 0 : std::ssize(client) / 2);
    halves_[0].emplace_back(client.begin(), middle);
    halves_[1].emplace_back(middle, client.end());
  }
}

Course LifeRecorder::NewCourse() const {
  return {{faults::Journal(start_)}, {oracle::Ledger(contents_)}, faults::kNever};
}

void LifeRecorder::WarmUp(Server& server, Course& course) {
  if (!server.AwaitReady()) {
    course.failure = server.failure();
    return;
  }
  course.ready_at = server.recorder().Promise("the server is ready");
  Company company{server, supplies_.knobs, supplies_.rows, course.minutes, supplies_.tally};
  Chorus chorus(company, supplies_.fibers);
  course.failure = chorus.Prepare(life_.clients);
  if (!course.failure) course.failure = chorus.Perform(halves_[0]);
}

void LifeRecorder::Finish(Server& server, Course& course) {
  Company company{server, supplies_.knobs, supplies_.rows, course.minutes, supplies_.tally};
  if (!course.failure) course.failure = Chorus(company, supplies_.fibers).Perform(halves_[1]);
  // For what goes wrong as the last backends end.
  server.Linger(kTimeForBackendsToEnd);
  if (!course.failure) course.failure = server.failure();
  if (server.has_panicked() && !course.failure) ++supplies_.tally.probes[kPanicAfterIoError];
  course.recording = server.Finish();
  try {
    for (const oracle::Reading& reading : course.minutes.readings)
      course.minutes.ledger.Check(reading, supplies_.rows.sent());
  } catch (const oracle::Violation& violation) {
    if (!course.failure) course.failure = violation.failure();
  }
}

void LifeRecorder::TakeSnapshot(Server& server) try {
  // So that there are fewer processes to save.
  server.Linger(kTimeForBackendsToEnd);
  snapshot_ = server.recorder().TakeSnapshot();
} catch (const faults::CriuError& error) {
  GiveUpCriu(supplies_.ground.branching, supplies_.site.monitor, error);
}

Course LifeRecorder::RecordTrunk() {
  const std::string criu = injections_.empty() ? "" : supplies_.ground.criu;
  Server server(supplies_.site, start_, settings_, criu);
  Course course = NewCourse();
  WarmUp(server, course);
  if (!criu.empty() && !course.failure) {
    TakeSnapshot(server);
    warm_ = course;
  }
  const faults::Injector warm = server.recorder().injector();
  Finish(server, course);
  for (size_t kind = 0; kind < faults::kCallKinds; ++kind) {
    const auto call = static_cast<Call>(kind);
    later_calls_.at(kind) = server.recorder().injector().CallsSoFar(call) - warm.CallsSoFar(call);
  }
  return course;
}

std::optional<Course> LifeRecorder::RecordBranch(faults::Injection injection) {
  const uint32_t calls = later_calls_.at(static_cast<size_t>(injection.call));
  if (calls == 0) return std::nullopt;
  std::optional<Server> server;
  try {
    if (snapshot_) server.emplace(supplies_.site, *snapshot_, supplies_.ground.criu);
  } catch (const faults::CriuError& error) {
    snapshot_.reset();
    GiveUpCriu(supplies_.ground.branching, supplies_.site.monitor, error);
  }
  const bool restored = server.has_value();
  Course course = restored ? warm_.value() : NewCourse();
  if (!server) WarmUp(server.emplace(supplies_.site, start_, settings_), course);

  faults::Injector& injector = server->recorder().injector();
  injection.first = injector.CallsSoFar(injection.call) + injection.first % calls;
  injector.Add(injection);
  Finish(*server, course);
  if (course.recording.strike) ++supplies_.tally.branches[restored ? kRestored : kRerun];
  return course;
}

}  // namespace unplug::fuzz::postgres
