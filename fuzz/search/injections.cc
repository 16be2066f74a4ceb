#include "fuzz/search/injections.h"

#include <map>

#include "faults/model/crash_points.h"
#include "faults/model/hash.h"
#include "fuzz/search/draw.h"

namespace unplug::fuzz {
namespace {

using faults::Call;
using faults::InjectedError;
using faults::Injection;

// Returns the errors that are worth giving to a call of this kind.
std::vector<InjectedError> ErrorsOf(Call call) {
  using enum InjectedError;
  switch (call) {
    case Call::kRead:
      return {kIoError, kShort};
    case Call::kWrite:
      return {kNoSpace, kIoError, kShort};
    case Call::kAllocate:
      return {kNoSpace, kUnsupported};
    case Call::kOpen:
    case Call::kRename:
      return {kNoSpace};
    default:
      return {kIoError};
  }
}

// So many failures end an error that otherwise lasts until the recorder ends it.
constexpr uint32_t kManyCalls = 1000;
constexpr uint32_t kFewCalls = 3;

// Returns the errors for this call of a real process, each with its count: those of the floor, or
// else the others.
std::vector<std::pair<InjectedError, uint32_t>> ErrorsFor(const faults::FallibleCall& call,
                                                          const faults::Profile& profile,
                                                          bool of_floor) {
  using enum InjectedError;
  std::vector<std::pair<InjectedError, uint32_t>> errors;
  if (call.needs_space) errors.emplace_back(kDiskFull, of_floor ? kManyCalls : kFewCalls);
  if (of_floor) {
    for (const InjectedError error : ErrorsOf(call.kind)) {
      const Injection real = AsOnRealDisk({call.kind, error});
      if (error != kShort || call.can_be_short) errors.emplace_back(real.error, real.count);
    }
  } else if (call.kind == Call::kRead || call.kind == Call::kWrite || call.kind == Call::kSync) {
    errors.insert(errors.end(), {{kIoError, kFewCalls}, {kBadFile, kManyCalls}});
    if (profile.interrupted_calls) errors.emplace_back(kInterrupted, 1);
  }
  return errors;
}

Injection DrawAnyIoError() {
  // With the number of such calls in a busy life, so that rare calls are hit as often as others.
  const auto [call, busy] = DrawFrom<std::pair<Call, uint32_t>>({{Call::kRead, 500},
                                                                 {Call::kWrite, 600},
                                                                 {Call::kWrite, 600},
                                                                 {Call::kWrite, 200},
                                                                 {Call::kAllocate, 3},
                                                                 {Call::kTruncate, 3},
                                                                 {Call::kOpen, 120},
                                                                 {Call::kRename, 10},
                                                                 {Call::kRemove, 10},
                                                                 {Call::kSync, 100}});
  return DrawIoError(call, busy);
}

}  // namespace

Injection DrawIoError(Call call, uint32_t busy) {
  // Any call may also get these two. A failed sync is a fault of its own.
  Injection injection{call, DrawFrom({InjectedError::kIoError, InjectedError::kInterrupted}),
                      DrawBetween(0, busy / DrawFrom<uint32_t>({1, 1, 4})), DrawScaled(1, 4)};
  for (const InjectedError error : ErrorsOf(call)) {
    if (error != InjectedError::kIoError && DrawOneIn(error == InjectedError::kShort ? 4 : 2))
      injection.error = error;
  }
  if (injection.error == InjectedError::kUnsupported)
    injection = {call, injection.error, 0, UINT32_MAX};
  if (call == Call::kSync) injection.error = InjectedError::kInterrupted;
  return injection;
}

std::vector<Injection> DrawInjections(faults::FaultSet faults) {
  std::vector<Injection> injections(faults.Has(faults::Fault::kIoError) ? DrawBetween(0, 5) : 0);
  std::ranges::generate(injections, DrawAnyIoError);
  if (faults.Has(faults::Fault::kFsyncError) && DrawOneIn(2))
    injections.push_back({Call::kSync, InjectedError::kIoError, DrawBetween(0, 100), 1});
  if (faults.Has(faults::Fault::kDropFsync) && !DrawOneIn(4))
    injections.push_back(
        {Call::kSync, InjectedError::kDropped, DrawBetween(0, 60), DrawScaled(1, 60)});
  return injections;
}

bool CanBeRecorded(const Injection& injection) {
  return injection.error != InjectedError::kDropped;
}

Injection AsOnRealDisk(Injection injection) {
  if (injection.call == Call::kRead && injection.error == InjectedError::kShort)
    return {Call::kRead, InjectedError::kBadByte, injection.first, kManyCalls};
  if (injection.error == InjectedError::kNoSpace && injection.count > 1)
    injection.error = InjectedError::kDiskFull;
  return injection;
}

RankedInjections RankInjections(const std::vector<faults::FallibleCall>& calls,
                                faults::FaultSet faults, const faults::Profile& profile,
                                uint64_t seed) {
  using Place = std::tuple<bool, bool, faults::StackId, Call, InjectedError, uint32_t>;
  std::map<Place, std::vector<std::pair<Injection, uint64_t>>> places;
  std::array<uint32_t, faults::kCallKinds> counts{};
  for (const faults::FallibleCall& call : calls) {
    const uint32_t number = counts.at(static_cast<size_t>(call.kind))++;
    for (const bool of_floor : {true, false}) {
      for (const auto& [error, count] : ErrorsFor(call, profile, of_floor)) {
        const uint64_t place = faults::Mix(
            faults::Mix(static_cast<uint64_t>(call.stack), static_cast<uint64_t>(error)), count);
        if (faults.Has(FaultOf(call.kind, error)))
          places[{!of_floor, call.kind != Call::kSync, call.stack, call.kind, error, count}]
              .push_back({{call.kind, error, number, count}, place});
      }
    }
  }

  RankedInjections ranked;
  faults::Random random(seed);
  for (auto& [place, injections] : places) {
    ranked.in_floor += std::get<0>(place) ? 0 : 1;
    if (injections.size() < 3) continue;
    std::vector middle(injections.begin() + 1, injections.end() - 1);
    random.Shuffle(middle);
    injections[1] = injections.back();
    std::ranges::copy(middle, injections.begin() + 2);
  }
  for (const auto& [injection, place] : faults::InTurns(std::move(places))) {
    ranked.all.push_back(injection);
    ranked.places.push_back(place);
  }
  return ranked;
}

}  // namespace unplug::fuzz
