#include "engine/wal/physical_log.h"

#include <algorithm>
#include <set>

#include "engine/storage/page.h"
#include "engine/wal/wal_reader.h"

namespace unplug::engine {
namespace {

constexpr uint64_t kMaxUnflushedBytes = uint64_t{8} << 20;

}  // namespace

PhysicalLog::PhysicalLog(DataDirectory& directory, const Control& control, Wal& wal)
    : directory_(directory),
      wal_(wal),
      start_redo_(control.redo),
      salt_(control.catalog_salt),
      in_use_(control.physical_log != 0),
      write_latch_(directory.env(), LatchRank::kPhysicalLogWrite),
      append_latch_(directory.env()) {
  for (const std::string& file : directory.List(".")) {
    if (const std::optional<PhysicalLogName> name = ParsePhysicalLogName(file))
      inherited_.push_back(*name);
  }
  std::ranges::sort(inherited_);
  const uint64_t number = inherited_.empty() ? 0 : inherited_.back().number + 1;
  generations_.alone().push_back(NewGeneration({number, control.redo}));
}

PhysicalLog::Generation PhysicalLog::NewGeneration(PhysicalLogName name) const {
  return {name, {Lsn{0}, FirstLinkOf(name, salt_)}};
}

bool PhysicalLog::ReadImages(const std::function<void(const RecordBlock&)>& restore) {
  std::set<PageId> restored;
  for (const PhysicalLogName& name : inherited_) {
    if (name.redo < start_redo_ || !in_use_) continue;
    WalReader reader(directory_, PhysicalLogPath(name), NewGeneration(name).end);
    while (const std::optional<WalRecord> record = reader.Next()) {
      const RecordBlock& image = record->blocks[0];
      if (image.data.size() < sizeof(PageHeader)) throw reader.Corruption("an image is malformed");
      // A page with changes that the WAL has lost was never written, and needs no mending.
      if (PageLsn(image.data) <= wal_.end() && restored.insert(image.page).second) restore(image);
    }
  }
  return !restored.empty();
}

PhysicalLog::Mark PhysicalLog::Save(const PageId& id, Bytes page) {
  if (!in_use_) return 0;
  const LatchGuard guard(append_latch_);
  const auto [saved, is_first] = saved_.write().try_emplace(id, 0);
  // The WAL builds a new page up from nothing.
  if (!is_first || IsNewPage(page)) return saved->second;
  Generation& generation = generations_.write().back();
  const WalRecord record{.type = RecordType::kHintImage,
                         .blocks = {{{id, BlockContent::kImage, page}}},
                         .block_count = 1};
  const Lsn start = generation.end.lsn;
  generation.end = EncodeRecord(record, generation.end, generation.appended);
  const uint64_t bytes = generation.end.lsn - start;
  directory_.env().statistics().Add(Activity::kPhysicalLogBytes, bytes);
  wal_.CountTowardsCheckpoint(bytes);
  return saved->second = end_ += bytes;
}

void PhysicalLog::MakeRoom() {
  const Mark durable = durable_;
  if (end_ - durable > kMaxUnflushedBytes) FlushAll();
}

void PhysicalLog::Flush(Mark mark) {
  if (mark <= durable_) return;
  const LatchGuard writer(write_latch_);
  if (mark <= durable_) return;
  std::vector<Generation*> generations;
  LatchGuard guard(append_latch_);
  const Mark end = end_;
  for (Generation& generation : generations_.write()) {
    Append(generation.writing, std::exchange(generation.appended, {}));
    if (!generation.writing.empty()) generations.push_back(&generation);
  }
  guard.Release();
  for (Generation* generation : generations) WriteOut(*generation);
  durable_ = end;
}

// After a failed write it can be called again.
void PhysicalLog::WriteOut(Generation& generation) {
  ENGINE_ASSERT(write_latch_.IsHeld(LatchMode::kExclusive));
  directory_.halt().Check();
  if (!generation.file) {
    generation.file = directory_.OpenOrCreate(PhysicalLogPath(generation.name));
    // Guards against a power loss that tears a page, and takes the name of the file with its image.
    directory_.SyncDirectory(".", "physical-log-name");
  }
  generation.file->Write(generation.written, generation.writing);
  // Guards against one that tears a page, and takes its image.
  generation.file->Sync("physical-log");
  directory_.env().statistics().Add(Activity::kPhysicalLogSyncs);
  directory_.env().Hit(Probe::kPhysicalLogFlushed);
  generation.written += std::exchange(generation.writing, {}).size();
}

void PhysicalLog::BeginCheckpoint(Lsn redo) {
  if (!in_use_) return;
  const LatchGuard guard(append_latch_);
  generations_.write().push_back(NewGeneration({generations_.read().back().name.number + 1, redo}));
  saved_.write().clear();
}

void PhysicalLog::FinishCheckpoint(bool in_use) {
  if (!in_use_.exchange(in_use) && inherited_.empty()) return;
  {
    const LatchGuard writer(write_latch_);
    const LatchGuard guard(append_latch_);
    for (std::deque<Generation>& all = generations_.write(); all.size() > 1; all.pop_front()) {
      if (all.front().file) inherited_.push_back(all.front().name);
    }
  }
  for (; !inherited_.empty(); inherited_.pop_back())
    directory_.RemoveIfPresent(PhysicalLogPath(inherited_.back()));
}

}  // namespace unplug::engine
