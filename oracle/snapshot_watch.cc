#include "oracle/snapshot_watch.h"

#include <algorithm>

namespace unplug::oracle {

bool SnapshotWatch::HasSnapshotBefore(Moment moment) const {
  return std::ranges::any_of(snapshots_, [&](const auto& taken) { return taken.second < moment; });
}

void SnapshotWatch::OnEvent(faults::TaskId task, const Event& event) {
  switch (event.kind) {
    case EventKind::kSnapshot:
      snapshots_[task] = ++now_;
      break;
    case EventKind::kSnapshotEnd:
      snapshots_.erase(task);
      break;
    case EventKind::kCommitLogged:
      commits_[event.txn] = UINT64_MAX;
      break;
    case EventKind::kCommitVisible:
      commits_[event.txn] = ++now_;
      break;
    case EventKind::kIndexPageDeleted:
      deleted_pages_[event.page] = ++now_;
      break;
    case EventKind::kSeenByAll:
      if (const auto commit = commits_.find(event.txn);
          commit != commits_.end() &&
          (commit->second > now_ || HasSnapshotBefore(commit->second))) {
        throw Violation("snapshot",
                        "transaction {} is taken to be in all snapshots, and one lacks it",
                        Raw(event.txn));
      }
      break;
    case EventKind::kIndexPageReused:
      if (const auto deletion = deleted_pages_.find(event.page);
          deletion != deleted_pages_.end() && HasSnapshotBefore(deletion->second)) {
        throw Violation("index", "{} is reused while a snapshot from before its deletion is in use",
                        Describe(event.page));
      }
      break;
    default:
      break;
  }
}

}  // namespace unplug::oracle
