// Has PostgreSQL recover a crash state, and checks what it then holds.
#pragma once

#include "fuzz/targets/postgres/campaign_context.h"
#include "fuzz/targets/postgres/printout.h"
#include "fuzz/targets/process/judge_pool.h"

namespace unplug::fuzz::postgres {

// Returns the process that recovers the node's cluster, and prints its rows and its damage.
Job RecoveryJob(const CampaignContext& campaign, Node node, const Expectation& expectation);

// It is worth keeping, since it learns to start PostgreSQL warm. Errors throw std::runtime_error.
class ClusterChecker {
 public:
  // The campaign outlives it.
  ClusterChecker(const CampaignContext& campaign, Monitor monitor);

  void SetMonitor(Monitor monitor);
  void MoveCountsTo(Tally& tally) { pool_.MoveCountsTo(tally); }

  // Has PostgreSQL recover the node's files, and checks them. The quick ways to do that could
  // disturb PostgreSQL, so a finding needs a check `on_plain_copy` too.
  ClusterResult Check(const faults::Image& state, Node node, const Expectation& expectation,
                      const oracle::SentRows& sent, bool on_plain_copy = false);
  // Throws unless a cluster that has had no crash and no generated work passes: BadCase if it is
  // the user's check that fails.
  void SelfTest(const faults::Image& cluster, const std::string& when);
  // Shows what Check finds in the state, beside a `fresh` cluster.
  Demonstration Demonstrate(const faults::Image& state, const Expectation& expectation,
                            const faults::Image& fresh);
  // Returns the last records of the cluster's WAL, as pg_waldump prints them.
  std::string EndOfWal(const faults::Image& cluster);

 private:
  const CampaignContext& campaign_;
  Monitor monitor_;
  faults::ScratchDirectory dir_;
  faults::ExecContext exec_context_;
  JudgePool pool_;
};

}  // namespace unplug::fuzz::postgres
