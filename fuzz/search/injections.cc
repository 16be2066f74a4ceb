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

Injection DrawIoError() {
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

}  // namespace

std::vector<Injection> DrawInjections(faults::FaultSet faults) {
  std::vector<Injection> injections(faults.Has(faults::Fault::kIoError) ? DrawBetween(0, 5) : 0);
  std::ranges::generate(injections, DrawIoError);
  if (faults.Has(faults::Fault::kFsyncError) && DrawOneIn(2))
    injections.push_back({Call::kSync, InjectedError::kIoError, DrawBetween(0, 100), 1});
  if (faults.Has(faults::Fault::kDropFsync) && !DrawOneIn(4))
    injections.push_back(
        {Call::kSync, InjectedError::kDropped, DrawBetween(0, 60), DrawScaled(1, 60)});
  return injections;
}

bool CanBeRecorded(const Injection& injection) {
  return injection.call != Call::kRead && injection.error != InjectedError::kInterrupted &&
         injection.error != InjectedError::kDropped;
}

RankedInjections RankInjections(const std::vector<faults::FallibleCall>& calls,
                                faults::FaultSet faults, uint64_t seed) {
  std::map<std::tuple<bool, faults::StackId, Call, InjectedError>, std::vector<Injection>> places;
  std::array<uint32_t, faults::kCallKinds> counts{};
  for (const faults::FallibleCall& call : calls) {
    const uint32_t number = counts.at(static_cast<size_t>(call.kind))++;
    for (const InjectedError error : ErrorsOf(call.kind)) {
      if (faults.Has(FaultOf(call.kind, error)) &&
          (error != InjectedError::kShort || call.can_be_short))
        places[{call.kind != Call::kSync, call.stack, call.kind, error}].push_back(
            {call.kind, error, number});
    }
  }
  faults::Random random(seed);
  for (auto& [place, injections] : places) {
    if (injections.size() < 3) continue;
    std::vector<Injection> middle(injections.begin() + 1, injections.end() - 1);
    random.Shuffle(middle);
    injections[1] = injections.back();
    std::ranges::copy(middle, injections.begin() + 2);
  }
  const size_t in_floor = places.size();
  return {faults::InTurns(std::move(places)), in_floor};
}

}  // namespace unplug::fuzz
