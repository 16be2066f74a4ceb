// The judges of PostgreSQL's crash states: of those of a recorded life, and of one from a case.
#pragma once

#include "fuzz/search/target.h"
#include "fuzz/targets/postgres/cluster_checker.h"
#include "fuzz/targets/postgres/life_recorder.h"
#include "fuzz/targets/postgres/saved_cluster.h"

namespace unplug::fuzz::postgres {

// What a life inherits from the crash state that it starts from.
struct Inheritance {
  oracle::Contents contents;
  Node writer{};
  // These hold until that life has recovered, for the writer and for its standby.
  oracle::Ledger ledger;
  std::optional<oracle::Ledger> standby_ledger;
  // Few states need the script of the lives before, so this is a function that makes it.
  std::function<std::string()> script = [] { return std::string(); };
};

// Returns the judge for the life's states. The memory of its results is an Inheritance.
std::shared_ptr<Judge> JudgeOfLife(std::shared_ptr<ClusterChecker> checker, const RunParts& parts,
                                   std::shared_ptr<const RecordedLife> life, Inheritance inherited);

// Returns the state of a case, with a judge that has passed the case's fresh cluster. The campaign
// outlives it.
SavedState RestoreState(const CampaignContext& campaign, SavedCluster cluster,
                        const Monitor& monitor);

// Whether it is the path of a table or an index, in any of its forks.
bool IsRelation(std::string_view path);

}  // namespace unplug::fuzz::postgres
