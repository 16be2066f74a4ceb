// The part of the watcher that follows shared mappings. A store makes no call, so it compares the
// mapped files with their images whenever the order of a store could matter.

#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>

#include "faults/process/call_watcher.h"

namespace unplug::faults {
namespace {

constexpr uint64_t kCheapMappedBytes = 256 * kBlockBytes;
constexpr size_t kCheapMappedFiles = 16;

bool Overlap(const Tracee::Mapping& mapping, const FileCall& call) {
  return call.length > 0 && mapping.start < *call.offset + call.length &&
         *call.offset < mapping.end;
}

}  // namespace

std::vector<Entry> CallWatcher::SyncsOfRange(const Tracee& tracee, const FileCall& call) {
  std::vector<Entry> syncs;
  const auto is_synced = [&](const Tracee::Mapping& mapping) {
    return Overlap(mapping, call) && tracee.CanSync(mapping);
  };
  if (tracker_->outside().has_mapped()) {
    for (const Tracee::Mapping& mapping : tracee.SharedMappings("")) {
      if (is_synced(mapping)) tracker_->outside().SyncMapped(mapping.inode);
    }
  }
  if (mapped_.empty()) return syncs;
  const uint64_t end = (*call.offset + call.length + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
  for (const Tracee::Mapping& mapping : tracee.SharedMappings(tracker_->directory())) {
    auto file = std::ranges::find(mapped_, FileId(mapping.device, mapping.inode),
                                  [](const auto& entry) { return entry.second.id; });
    // On some file systems a mapping shows another device than its file does.
    if (file == mapped_.end())
      file = std::ranges::find(mapped_, mapping.inode,
                               [](const auto& entry) { return entry.second.id.second; });
    if (file == mapped_.end() || !is_synced(mapping)) continue;
    const uint64_t start = std::max(mapping.start, *call.offset);
    syncs.push_back({.inode = file->first,
                     .offset = mapping.offset + start - mapping.start,
                     .length = std::min(mapping.end, end) - start,
                     .scope = SyncScope::kRange});
  }
  return syncs;
}

std::optional<CallWatcher::Watch> CallWatcher::OnMap(const Tracee& tracee, const FileCall& call,
                                                     const struct stat& status) {
  const bool writable = (call.flags & PROT_WRITE) != 0;
  const std::optional<DirectoryTracker::File> file = tracker_->Open(call.path, status);
  if (!file && writable) tracker_->outside().WillMapWritable(call.path, status);
  if (!file || (tracee.Describe(call.descriptor).flags & O_ACCMODE) != O_RDWR) return std::nullopt;
  if (mapped_.size() >= kCheapMappedFiles) CatchUp();
  LookAtMappings(Look::kIfCheap);
  if (listener_ != nullptr) {
    if (mapped_.contains(file->inode)) CatchUpAndPrune();
    listener_->OnMapping(tracee.task(), file->inode);
  }
  MappedFile& mapped = mapped_[file->inode];
  mapped = {*file, IdOf(status), mapped.writable, OriginOf(tracee, "a store through mmap"),
            mapped.calls_in_flight + 1};
  if (writable) MakeWritable(mapped);
  const auto finish = [this, inode = file->inode](Result) {
    if (const auto done = mapped_.find(inode); done != mapped_.end())
      --done->second.calls_in_flight;
  };
  return Watch{finish, false};
}

void CallWatcher::OnProtect(const Tracee& tracee, const FileCall& call) {
  if (std::ranges::all_of(mapped_, [](const auto& entry) { return entry.second.writable; })) return;
  for (const Tracee::Mapping& mapping : tracee.SharedMappings(tracker_->directory())) {
    for (auto& [inode, mapped] : mapped_) {
      if (mapped.id.second == mapping.inode && Overlap(mapping, call)) MakeWritable(mapped);
    }
  }
}

void CallWatcher::MakeWritable(MappedFile& mapped) {
  mapped.writable = mapped.writable || tracker_->WillChange(mapped.file, 0, INT64_MAX);
}

void CallWatcher::LetGo(const MappedFile& mapped) {
  if (mapped.writable) tracker_->HasChanged(mapped.file);
  if (listener_ != nullptr) listener_->OnLastMappingGone(mapped.file.inode);
}

void CallWatcher::LookAtMappings(Look look) {
  if (mapped_.empty()) return;
  uint64_t bytes = 0;
  for (const auto& [inode, mapped] : mapped_)
    bytes += mapped.writable ? tracker_->cache().image().Get(inode).content.length() : 0;
  const bool cheap = bytes <= kCheapMappedBytes && mapped_.size() < kCheapMappedFiles;
  if (look == Look::kIfCheap && !cheap) return;
  const bool prunes = look == Look::kAllAndPrune || !cheap;
  // Before the look, so that no store comes after the last one.
  std::set<ino_t> in_use;
  for (auto task = tasks_.begin(); prunes && task != tasks_.end(); ++task) {
    for (const Tracee::Mapping& mapping : Tracee(*task).SharedMappings(tracker_->directory()))
      in_use.insert(mapping.inode);
  }
  for (const auto& [inode, mapped] : mapped_) {
    if (!mapped.writable || inode == being_changed_) continue;
    tracker_->MatchBytes(mapped.file, 0, INT64_MAX, true);
    Attribute(mapped.origin);
  }
  if (!prunes) return;
  std::erase_if(mapped_, [&](const auto& entry) {
    const MappedFile& mapped = entry.second;
    const bool is_unmapped = !in_use.contains(mapped.id.second) && mapped.calls_in_flight == 0 &&
                             entry.first != being_changed_;
    if (is_unmapped) LetGo(mapped);
    return is_unmapped;
  });
}

void CallWatcher::ForgetMappings(const std::set<Inode>& files) {
  for (const Inode inode : files) {
    if (const auto file = mapped_.extract(inode)) LetGo(file.mapped());
  }
}

}  // namespace unplug::faults
