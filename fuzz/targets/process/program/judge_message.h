// What a judge's command has said of a failing state, told apart from what it always says.
#pragma once

#include <set>

#include "fuzz/targets/process/job.h"

namespace unplug::fuzz {

// The words that stand for a program's data: the names of its files, and the words of its promises.
using DataWords = std::set<std::string, std::less<>>;
void AddWords(std::string_view text, DataWords& words);

struct JudgeMessage {
  // Finds the message in what a judge has printed. `usual` is all that the judge has printed for
  // states that pass.
  JudgeMessage(const JobResult& result, std::string_view usual, const DataWords& data_words);

  // Such as `exited with status 1: no such table`.
  std::string headline;
  // The same, followed by the lines that a passing run does not print, if there are several.
  std::string details;
  // Those lines without their numbers, quotations, paths and data words. It goes into the id.
  std::string symptom;
};

}  // namespace unplug::fuzz
