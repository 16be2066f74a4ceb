#include "fuzz/targets/program/branches.h"

#include <algorithm>

#include "faults/crash_points.h"

namespace unplug::fuzz {
namespace {

using faults::Call;
using faults::Mishap;

std::vector<Mishap> MishapsOf(const faults::FallibleCall& call) {
  if (call.kind == Call::kSync || call.kind == Call::kRemove || call.kind == Call::kTruncate)
    return {Mishap::kIoError};
  std::vector<Mishap> mishaps = {Mishap::kNoSpace};
  if (call.kind == Call::kAllocate) mishaps.push_back(Mishap::kUnsupported);
  if (call.kind == Call::kWrite) mishaps.push_back(Mishap::kIoError);
  if (call.can_be_short) mishaps.push_back(Mishap::kShort);
  return mishaps;
}

}  // namespace

Injections ChooseInjections(const Court& court, uint64_t seed) {
  std::map<std::tuple<bool, faults::StackId, Call, Mishap>, std::vector<faults::Injection>> sites;
  std::array<uint32_t, faults::kCallKinds> counts{};
  for (const faults::FallibleCall& call : court.recording().fallible_calls) {
    const uint32_t number = counts.at(static_cast<size_t>(call.kind))++;
    for (const Mishap mishap : MishapsOf(call)) {
      if (court.scenario().faults.Has(FaultOf(call.kind, mishap)))
        sites[{call.kind != Call::kSync, call.stack, call.kind, mishap}].push_back(
            {call.kind, mishap, number});
    }
  }
  faults::Random random(seed);
  for (auto& [site, injections] : sites) {
    if (injections.size() < 3) continue;
    std::vector<faults::Injection> middle(injections.begin() + 1, injections.end() - 1);
    random.Shuffle(middle);
    injections[1] = injections.back();
    std::ranges::copy(middle, injections.begin() + 2);
  }
  const size_t places = sites.size();
  return {faults::InTurns(std::move(sites)), places};
}

bool Repeats(Court& first, Court& again) {
  constexpr size_t kPromisesCompared = 16;
  History& history = again.history();
  const size_t last = history.last();
  if (history.DigestOf(last) != first.history().DigestOf(first.history().last())) return false;
  for (size_t step = 0; step <= kPromisesCompared; ++step) {
    const faults::Sequence moment = history.MomentOf(last * step / kPromisesCompared);
    const Ruling ruling = again.judge().Rule({history.At(moment), moment, moment});
    if (ruling.failure || ruling.in_doubt) return false;
  }
  return true;
}

}  // namespace unplug::fuzz
