// What the recorder has seen a program do.
#pragma once

#include <set>

#include "faults/model/journal.h"
#include "faults/model/origin.h"
#include "faults/process/outside_files.h"
#include "faults/process/stacks.h"

namespace unplug::faults {

struct ProcessRecording {
  const Origin& OriginOf(Sequence entry) const {
    return origins.at(entry - journal.start().next_sequence());
  }
  // Puts a promise before the entry `at`, and renumbers those that follow.
  void InsertPromise(Sequence at, std::string words, Origin origin);

  Journal journal;                 // starts at entry 0, unless the recorder was given a start
  std::vector<Origin> origins;     // one for each entry
  std::shared_ptr<Stacks> stacks;  // null if none were taken
  std::vector<OutsideFiles::Left> files_outside;
  std::set<std::string_view> refused_calls;  // in words
  Sequence command_start = 0;                // the entry that was next then
  bool killed_stragglers = false;
  std::string killed_writer;       // the program of one of those that had work on the disk
  bool ran_out_of_space = false;   // a call on the disk got ENOSPC or EDQUOT from the kernel itself
  uint64_t lines_passed_over = 0;  // as no promises
  std::vector<FallibleCall> fallible_calls;
  std::optional<InjectionHit> hit;  // the first
  Image end;                        // what the directory holds
};

}  // namespace unplug::faults
