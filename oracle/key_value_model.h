// The writes that a store of keys and values has been sent, and what it may hold after a crash.
//
// For example: write 1 sets a and b, and is acknowledged. Write 2 sets both again, and the power
// fails before its answer. Both values may then be of write 1, or both of write 2. With one of
// each, write 2 is there in part; with none, write 1 is lost.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "faults/model/entry.h"
#include "oracle/commit_history.h"

namespace unplug::oracle {

// The hash of each key's value.
using Values = std::map<std::string, uint64_t>;

struct KeyWrite {
  std::string name;
  std::map<std::string, std::optional<uint64_t>> changes;  // a key with no value is deleted
  // These three are moments: a journal's entries, counted through all lives.
  faults::Sequence sent_at = 0;
  faults::Sequence answered_at = faults::kNever;
  faults::Sequence promised_at = faults::kNever;  // no later crash may lose it
  // A write that is not acknowledged is in doubt: there wholly or not at all, until it is
  // overwritten.
  bool is_acknowledged = false;
};

// Writes that are under way together may take effect in any order. The checks throw Violation.
// Their arguments count the entries of the present life.
struct KeyValueModel {
  // Notes that the write was sent, and returns its index.
  size_t Send(KeyWrite write, faults::Sequence at);
  // Notes its answer, which is an entry of its own.
  void Answer(size_t index, bool is_acknowledged, faults::Sequence at);

  // Checks a read, which need not be a snapshot, and notes what that promises.
  void CheckRead(const Values& rows, faults::Sequence sent_at, faults::Sequence answered_at);
  // Does the same for the first read of a life, which also tells what its crash has taken.
  void CheckFirstRead(const Values& rows, faults::Sequence answered_at);
  // Checks lost-commit, partial-commit and phantom-row for a crash before the entry `point`.
  void CheckRecovered(const Values& rows, faults::Sequence point) const;
  // Says how much of the writes is there, under the lying-disk contract.
  Damage Classify(const Values& rows, faults::Sequence point) const;

  // Returns the model for the life that follows a crash before the entry `point`.
  KeyValueModel AfterCrash(faults::Sequence point) const;

  // Each acknowledgement is a promise. Otherwise a crash may lose writes, but none that was
  // acknowledged before a kept one was sent.
  bool is_durable = true;
  bool are_reads_durable = false;  // what a read has shown is promised
  std::vector<KeyWrite> writes;
  faults::Sequence life_start = 0;  // the moment of the present life's entry 0
};

}  // namespace unplug::oracle
