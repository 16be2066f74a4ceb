#include "faults/model/injector.h"

#include <utility>

#include "faults/model/journal.h"

namespace unplug::faults {

Journal WithDroppedSyncs(const Journal& journal, const std::vector<Injection>& injections) {
  uint32_t syncs = 0;
  return journal.DroppingSyncs([&](const Entry&) {
    return std::ranges::any_of(injections, [number = syncs++](const Injection& one) {
      return one.error == InjectedError::kDropped && one.Covers(number);
    });
  });
}

std::optional<InjectedError> Injector::Next(Call call, const CallFacts& facts) {
  const uint32_t number = calls_.at(static_cast<size_t>(call))++;
  for (const Injection& injection : plan_) {
    if (injection.call != call || !injection.Covers(number)) continue;
    if (!IsLasting(injection.error)) {
      const bool fills_up = injection.error == InjectedError::kNoSpace && injection.count > 1 &&
                            number == injection.first;
      return fills_up && call == Call::kWrite ? InjectedError::kShort : injection.error;
    }
    if (number != injection.first) continue;
    lasting_.reset();
    lasting_ = {injection, facts, facts.offset + ShortLength(call, facts)};
  }
  return lasting_ ? NextOfLasting(call, facts) : std::nullopt;
}

std::optional<InjectedError> Injector::NextOfLasting(Call call, const CallFacts& facts) {
  Lasting& lasting = *lasting_;
  const InjectedError error = lasting.injection.error;
  const bool meets = error == InjectedError::kDiskFull
                         ? facts.needs_space && facts.disk == lasting.first.disk
                         : call == lasting.injection.call && facts.file == lasting.first.file;
  if (!meets) return std::nullopt;
  if (error == InjectedError::kBadByte && facts.offset != lasting.bad_byte)
    return facts.offset < lasting.bad_byte && lasting.bad_byte - facts.offset < facts.length
               ? std::optional(InjectedError::kShort)
               : std::nullopt;
  if (error == InjectedError::kDiskFull && !std::exchange(lasting.has_struck, true) &&
      ShortLength(call, facts) < facts.length)
    return InjectedError::kShort;
  if (--lasting.injection.count == 0) lasting_.reset();
  return error == InjectedError::kDiskFull ? InjectedError::kNoSpace : InjectedError::kIoError;
}

uint64_t Injector::ShortLength(Call call, const CallFacts& facts) const {
  if (call == Call::kRead && lasting_ && lasting_->injection.error == InjectedError::kBadByte &&
      facts.file == lasting_->first.file)
    return std::min(lasting_->bad_byte - facts.offset, facts.length);
  if (call != Call::kRead) return Shortened(facts.offset, facts.length);
  // Linux reads a block into its cache wholly or not at all.
  const uint64_t middle = facts.offset + facts.length / 2;
  const uint64_t boundary =
      std::max(middle / kBlockBytes, facts.offset / kBlockBytes + 1) * kBlockBytes;
  if (boundary < facts.offset + facts.length) return boundary - facts.offset;
  return facts.stops_anywhere ? (facts.length + 1) / 2 : facts.length;
}

}  // namespace unplug::faults
