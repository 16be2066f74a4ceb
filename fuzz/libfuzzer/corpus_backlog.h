// The inputs of a guided campaign that have yet to run under the sanitizers.
#pragma once

#include "fuzz/libfuzzer/guided.h"
#include "fuzz/search/backlog.h"

namespace unplug::fuzz {

// Each input in the corpus comes once: those that were there before, and each that the search adds.
class CorpusBacklog final : public Backlog {
 public:
  // `options` names the program with the sanitizers. The target outlives this object.
  CorpusBacklog(const Target& target, GuidedOptions options);

  Launcher launcher() const override;
  void Refresh() override;
  size_t size() const override { return waiting_.size(); }
  std::optional<Run> Take() override;

 private:
  void Add(const std::string& directory);

  const GuidedOptions options_;
  const Mutator mutator_;
  std::set<std::string> seen_;
  std::vector<std::string> waiting_;  // paths
};

}  // namespace unplug::fuzz
