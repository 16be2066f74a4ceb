#include "engine/session/cursor.h"

#include <algorithm>

#include "engine/session/session.h"

namespace unplug::engine {

Cursor::Cursor(Session& session, const TablePtr& table, ColumnRanges ranges)
    : session_(session),
      table_(table),
      ranges_(std::move(ranges)),
      parts_(session.OpenParts(table)),
      command_(session.txn_.BeginCommand()) {
  if (std::erase_if(parts_, [&](const TablePtr& part) { return !MayHold(*part, ranges_); }) > 0) {
    session.access_.env().Hit(Probe::kPartitionPruned);
  }
  if (!session.settings().use_indexes) ranges_.clear();
  for (const TablePtr& part : parts_) {
    if (session.txn_.snapshot->replayed && part->persistence == Persistence::kUnlogged) {
      throw Error(ErrorCode::kUnsupported, "a standby cannot read the unlogged table \"{}\"",
                  part->name);
    }
  }
  session_.cursors_.push_back(this);
}

Cursor::~Cursor() { std::erase(session_.cursors_, this); }

bool Cursor::Next() {
  const Snapshot& snapshot = *session_.txn_.snapshot;
  const LatchGuard step =
      snapshot.replayed ? session_.database_.standby_->fence().Enter() : LatchGuard();
  for (; part_ < parts_.size(); ++part_, scan_.reset()) {
    if (!scan_) {
      scan_.emplace(
          session_.access_, *parts_[part_], ranges_, command_,
          session_.database_.options_.set_hints ? HeapScan::Hints::kSet : HeapScan::Hints::kLeave);
    }
    if (step && (snapshot.cancelled || scan_->dropped())) {
      session_.access_.env().Hit(Probe::kStandbyConflict);
      throw Error(ErrorCode::kRedoConflict,
                  "canceling statement due to conflict with recovery; retry the transaction");
    }
    if (scan_->Next()) return true;
  }
  return false;
}

bool Cursor::Delete() {
  session_.RequireWritable();
  return session_.access_.HeapOf(*parts_[part_]->relation)
      .Delete(session_.txn_, scan_->heap_scan().row_id());
}

bool Cursor::Reads(const Table& table) const {
  const auto is_it = [&](const TablePtr& read) { return read->relation == table.relation; };
  return is_it(table_) || std::ranges::any_of(parts_, is_it);
}

}  // namespace unplug::engine
