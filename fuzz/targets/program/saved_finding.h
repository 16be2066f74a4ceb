// What a case keeps of a program's finding, so that it can be judged again with no recording.
#pragma once

#include "fuzz/core/case_file.h"
#include "fuzz/core/summary.h"
#include "fuzz/targets/program/defect.h"

namespace unplug::fuzz {

// Adds the finding's words and promises to the case, and returns the states that go with them.
std::vector<faults::Image> SaveFinding(Court& court, const Defect& defect, const Group& group,
                                       Case& saved);

// What SaveFinding has made. Throws BadCase.
class SavedFinding {
 public:
  SavedFinding(const Case& saved, const std::vector<faults::Image>& images);

  const faults::Image& state() const { return scene_.image; }
  // The calls up to the crash, a line each.
  const std::string& trace() const { return trace_; }

  // Nothing if the state passes now. Throws UselessJudge if the judge fails with no crash too.
  std::optional<Group> JudgeAgain(const Scenario& scenario, Clerk& clerk);

 private:
  Group group_;
  std::string trace_;
  Scene scene_;
  std::optional<History> history_;
};

}  // namespace unplug::fuzz
