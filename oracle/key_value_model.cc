#include "oracle/key_value_model.h"

#include <algorithm>
#include <functional>

namespace unplug::oracle {
namespace {

using faults::Sequence;

// Works out which writes have taken effect, from the rows and from those that must have.
//
// Of the writes of a key, a row may come from any that has its value, unless that was answered
// before another was sent which has taken effect. Each step is a sure conclusion, so rows that some
// order of the writes leaves always pass.
class Inference {
 public:
  // Only the writes that were sent by the moment `until` count.
  Inference(const std::vector<KeyWrite>& writes, const Values& rows, Sequence until,
            const std::function<bool(const KeyWrite&)>& is_owed)
      : writes_(writes), rows_(rows), is_applied_(writes.size()), is_shown_(writes.size()) {
    for (const auto& [key, value] : rows) writers_[key];
    for (size_t index = 0; index < writes.size() && writes[index].sent_at <= until; ++index) {
      is_applied_[index] = is_owed(writes[index]);
      for (const auto& [key, value] : writes[index].changes) writers_[key].push_back(index);
    }
  }

  // Notes each write that alone can have left a row as it is.
  void FindShown() {
    for (const auto& [key, writers] : writers_) {
      const std::vector<size_t> sources = SourcesOf(key);
      if (sources.size() == 1 && sources[0] != kNoWrite) is_shown_[sources[0]] = true;
    }
  }

  // Concludes all that follows if each write is atomic, and none is kept without those that were
  // acknowledged before it was sent.
  void FollowAtomicWrites() {
    for (std::vector<bool> before; std::exchange(before, is_applied_) != is_applied_;) {
      FindShown();
      Sequence latest = 0;
      for (size_t index = writes_.size(); index-- > 0;) {
        const KeyWrite& write = writes_[index];
        if (is_shown_[index] || (write.is_acknowledged && write.answered_at < latest))
          is_applied_[index] = true;
        if (is_applied_[index]) latest = std::max(latest, write.sent_at);
      }
    }
  }

  void RequireSources() const {
    for (const auto& [key, writers] : writers_) {
      if (SourcesOf(key).empty()) throw Explain(key);
    }
  }

  bool is_applied(size_t index) const { return is_applied_[index]; }
  bool is_shown(size_t index) const { return is_shown_[index]; }

 private:
  // Stands for the time before a key's first write.
  static constexpr size_t kNoWrite = SIZE_MAX;

  std::optional<uint64_t> ValueOf(const std::string& key) const {
    const auto row = rows_.find(key);
    return row == rows_.end() ? std::nullopt : std::optional(row->second);
  }

  // Returns the last of the key's writes that `picks` takes.
  size_t LastWriter(const std::string& key, const std::function<bool(size_t)>& picks) const {
    const std::vector<size_t>& writers = writers_.at(key);
    const auto last = std::find_if(writers.rbegin(), writers.rend(), picks);
    return last == writers.rend() ? kNoWrite : *last;
  }

  size_t LastApplied(const std::string& key) const {
    return LastWriter(key, [&](size_t index) { return is_applied(index); });
  }

  std::vector<size_t> SourcesOf(const std::string& key) const {
    const std::optional<uint64_t> value = ValueOf(key);
    const size_t last = LastApplied(key);
    std::vector<size_t> sources;
    if (last == kNoWrite && !value) sources.push_back(kNoWrite);
    for (const size_t index : writers_.at(key)) {
      const bool is_overwritten =
          last != kNoWrite && writes_[index].answered_at < writes_[last].sent_at;
      if (!is_overwritten && writes_[index].changes.at(key) == value) sources.push_back(index);
    }
    return sources;
  }

  Violation Explain(const std::string& key) const {
    const std::optional<uint64_t> value = ValueOf(key);
    const size_t source =
        LastWriter(key, [&](size_t index) { return writes_[index].changes.at(key) == value; });
    if (value && source == kNoWrite)
      return {"phantom-row", "the key \"{}\" has a value that no write gave it", key};
    const size_t missed = LastApplied(key);
    const KeyWrite& write = writes_[missed];
    const Violation violation =
        is_shown_[missed]
            ? Violation("partial-commit", "{} is there in part: the key \"{}\" lacks its change",
                        write.name, key)
            : Violation("lost-commit", "{} {}: the key \"{}\" lacks its change", write.name,
                        write.is_acknowledged ? "was acknowledged and is gone"
                                              : "was shown by a read and is gone",
                        key);
    return violation.Comparing(write.changes.at(key) ? "the value of " + write.name : "no such key",
                               value ? "the value of " + writes_[source].name : "no such key");
  }

  const std::vector<KeyWrite>& writes_;
  const Values& rows_;
  std::map<std::string, std::vector<size_t>> writers_;  // by key, as they were sent
  std::vector<bool> is_applied_;
  std::vector<bool> is_shown_;
};

// Throws unless a crash before this moment may leave the rows.
Inference InferAfterCrash(const std::vector<KeyWrite>& writes, const Values& rows, Sequence moment,
                          bool keeps_promises = true) {
  Inference inference(writes, rows, moment, [&](const KeyWrite& write) {
    return keeps_promises && write.promised_at < moment;
  });
  inference.FollowAtomicWrites();
  inference.RequireSources();
  return inference;
}

}  // namespace

size_t KeyValueModel::Send(KeyWrite write, Sequence at) {
  write.sent_at = life_start + at;
  writes.push_back(std::move(write));
  return writes.size() - 1;
}

void KeyValueModel::Answer(size_t index, bool is_acknowledged, Sequence at) {
  KeyWrite& write = writes.at(index);
  write.answered_at = life_start + at;
  write.is_acknowledged = is_acknowledged;
  if (is_acknowledged && is_durable)
    write.promised_at = std::min(write.promised_at, write.answered_at);
}

void KeyValueModel::CheckRead(const Values& rows, Sequence sent_at, Sequence answered_at) {
  const Sequence sent = life_start + sent_at;
  const Sequence answered = life_start + answered_at;
  Inference inference(writes, rows, answered, [&](const KeyWrite& write) {
    return (write.is_acknowledged && write.answered_at < sent) ||
           (write.promised_at < sent && write.answered_at < sent);
  });
  inference.RequireSources();
  if (!are_reads_durable) return;
  inference.FindShown();
  for (size_t index = 0; index < writes.size(); ++index) {
    if (inference.is_shown(index))
      writes[index].promised_at = std::min(writes[index].promised_at, answered);
  }
}

void KeyValueModel::CheckFirstRead(const Values& rows, Sequence answered_at) {
  const Inference inference = InferAfterCrash(writes, rows, life_start + answered_at);
  for (size_t index = 0; index < writes.size(); ++index) {
    if (!inference.is_applied(index)) writes[index].is_acknowledged = false;
  }
  CheckRead(rows, answered_at, answered_at);
}

void KeyValueModel::CheckRecovered(const Values& rows, Sequence point) const {
  InferAfterCrash(writes, rows, life_start + point);
}

Damage KeyValueModel::Classify(const Values& rows, Sequence point) const {
  for (const Damage damage : {Damage::kWhole, Damage::kLostSuffix}) {
    try {
      InferAfterCrash(writes, rows, life_start + point, damage == Damage::kWhole);
      return damage;
    } catch (const Violation&) {
      continue;
    }
  }
  return Damage::kSilentlyWrong;
}

KeyValueModel KeyValueModel::AfterCrash(Sequence point) const {
  const Sequence crash = life_start + point;
  KeyValueModel next = *this;
  next.life_start = crash + 1;
  std::erase_if(next.writes, [&](const KeyWrite& write) { return write.sent_at > crash; });
  for (KeyWrite& write : next.writes) {
    if (write.promised_at >= crash) write.promised_at = faults::kNever;
    if (write.answered_at < crash) continue;
    write.answered_at = crash;
    write.is_acknowledged = false;
  }
  return next;
}

}  // namespace unplug::oracle
