// What each client should see while the engine runs. It knows rows, and no pages.
#pragma once

#include <map>

#include "engine/format/events.h"
#include "faults/sim/disk.h"
#include "oracle/commit_history.h"

namespace unplug::oracle {

// Clients are known by their tasks. They report each change once the engine has accepted it; the
// engine's events say only when snapshots and commits take effect.
class Model {
 public:
  // Adds this life's commits to `history`, and its promises to the disk's journal.
  Model(CommitHistory& history, faults::Disk& disk, const Contents& unlogged = {});

  void Record(faults::TaskId client, Change change);
  // Notes that the client is about to ask the engine to commit. Returns whether the transaction has
  // changed anything.
  bool PrepareCommit(faults::TaskId client, std::string name, bool synchronous);
  // Notes a commit, after the engine has acknowledged it.
  void Committed(faults::TaskId client);
  void RolledBack(faults::TaskId client) { clients_.erase(client); }

  // Promises all commits, once the engine has had cause to make its asynchronous ones durable too.
  void PromiseAll(const std::string& cause);
  void OnEvent(faults::TaskId client, const format::Event& event);

  // Checks the engine's word on a table whose name the client has locked.
  void CheckExists(faults::TaskId client, const std::string& table, bool exists);
  // Returns what a scan that the client begins now must return.
  Rows Expect(faults::TaskId client, const std::string& table);
  // Returns what the visible commits have left, whatever any snapshot says.
  Contents Current() const;
  bool IsCurrent(const std::string& table, RowHash row) const;
  // Checks a scan against what Expect returned. A scan that stopped early must only have seen no
  // more.
  void CheckScan(const std::string& table, const Rows& expected, const Rows& seen,
                 bool complete) const;

 private:
  struct Client {
    std::vector<Change> changes;
    std::optional<size_t> snapshot;  // the number of commits that were visible
    std::string commit_name;
    bool synchronous = false;
    std::optional<size_t> commit;  // its place in the history
    bool visible = false;
  };
  // The changes to one table since it was created or truncated.
  struct Version {
    size_t visible_from;
    bool inserts;
    Rows rows;
  };
  using Table = std::vector<Version>;

  static void Apply(const Change& change, size_t visible_from,
                    std::map<std::string, Table>& tables);
  // Returns the table's rows, or nothing if it does not exist for this client.
  std::optional<Rows> RowsAt(const std::string& table, size_t snapshot,
                             const std::vector<Change>& own) const;
  void MakeVisible(Client& client);

  CommitHistory& history_;
  faults::Disk& disk_;
  std::map<faults::TaskId, Client> clients_;
  std::map<std::string, Table> tables_;  // the latest committed ones, whatever the snapshot
  size_t visible_commits_ = 0;
  std::optional<size_t> last_visible_;  // its place in the history
};

}  // namespace unplug::oracle
