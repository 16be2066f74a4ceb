#include "oracle/violation.h"

#include <map>

namespace unplug::oracle {

faults::Failure Violation::failure() const {
  // What to expect, where the check has nothing more exact to say.
  const std::map<std::string_view, const char*> rules = {
      {"lost-commit", "every acknowledged commit is there"},
      {"partial-commit", "a transaction is there wholly or not at all"},
      {"silent-damage", "the same rows, or an error that names the damaged file"},
      {"phantom-row", "only rows that a commit put there"},
      {"snapshot", "a scan returns exactly its snapshot"},
      {"wal-rule", "nothing is written ahead of what must be durable before it"},
      {"redo-mismatch", "the engine's recovery agrees with the oracle's replay"},
      {"bad-page", "every logged page is sound"},
      {"extension", "each block is handed out once, and keeps what was written to it"},
      {"pin", "a pinned page stays as it is, and no pin outlives its owner"},
      {"visibility-map", "a set bit is true, and equals its page's flag"},
      {"free-space-map", "the map leads to blocks that exist, and a full vacuum makes it exact"},
      {"index", "the tree is well formed, and has one entry for each row"},
      {"recovery-failed", "the engine opens, and takes new work"}};
  const auto rule = rules.find(kind_);
  const char* usual = rule == rules.end() ? "" : rule->second;
  // Which check misses a commit first is a matter of chance, and says nothing of why it is gone.
  const char* cause = kind() == "lost-commit" ? "" : cause_;
  return {kind_, cause, what(), expected_.empty() ? usual : expected_, seen_};
}

}  // namespace unplug::oracle
