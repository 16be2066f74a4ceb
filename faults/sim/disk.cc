#include "faults/sim/disk.h"

#include <cerrno>

namespace unplug::faults {

Disk::Disk(Scheduler& scheduler, const DiskState& start, std::vector<Injection> injections)
    : scheduler_(scheduler), cache_(start), injector_(std::move(injections)) {}

Disk::Start Disk::Begin(Call call) {
  scheduler_.IoStep();
  const std::optional<InjectedError> error =
      scheduler_.overrun() ? std::nullopt : injector_.Next(call);
  if (!error) return {};
  hits_.push_back({journal().next_sequence(), *error, {}, call});
  has_failed_a_call_ |= *error == InjectedError::kNoSpace || *error == InjectedError::kIoError;
  return {-ErrorOf(*error), error};
}

void Disk::NoteCaller() {
  // A promise takes no step, and may be made before there is any task.
  callers_.resize(
      journal().entries().size(),
      scheduler_.steps() == 0 ? Caller() : Caller{scheduler_.current(), scheduler_.where()});
}

Disk::Result Disk::End(Result result) {
  if (callers_.size() < journal().entries().size()) {
    scheduler_.Touch(
        {SharedObject::Kind::kFile, static_cast<uint32_t>(journal().entries().back()->inode)},
        scheduler_.where());
  }
  NoteCaller();
  scheduler_.IoStep();
  return result;
}

std::optional<DirectoryName> Disk::NameOf(const std::string& path) const {
  const size_t name_start = path.rfind('/') + 1;
  const std::optional<Inode> parent = cache().Resolve(std::string_view(path).substr(0, name_start));
  if (!parent || !cache().Get(*parent).is_directory || name_start == path.size())
    return std::nullopt;
  return DirectoryName{*parent, path.substr(name_start)};
}

Disk::Result Disk::Create(const std::string& path, bool is_directory, Inode& inode) {
  std::optional<DirectoryName> name = NameOf(path);
  if (!name) return -ENOENT;
  inode = cache_.Create({std::move(*name), path}, {.is_directory = is_directory});
  return 0;
}

Disk::Result Disk::Open(const std::string& path, bool create, Inode& inode) {
  if (const Result error = Begin(Call::kOpen).error; error != 0) return End(error);
  const std::optional<Inode> found = cache().Resolve(path);
  if (!found) return End(create ? Create(path, false, inode) : -ENOENT);
  inode = *found;
  // A crash may have undone the rename that gave it its label.
  cache_.Relabel(inode, path);
  return End(0);
}

Disk::Result Disk::MakeDirectory(const std::string& path) {
  if (const Result error = Begin(Call::kOpen).error; error != 0) return End(error);
  Inode inode{};
  return End(cache().Resolve(path) ? -EEXIST : Create(path, true, inode));
}

Disk::Result Disk::List(const std::string& path, std::vector<std::string>& names) {
  if (const Result error = Begin(Call::kOpen).error; error != 0) return End(error);
  const std::optional<Inode> directory = cache().Resolve(path);
  if (!directory) return End(-ENOENT);
  if (!cache().Get(*directory).is_directory) return End(-ENOTDIR);
  for (const auto& [name, inode] : cache().Get(*directory).entries) names.push_back(name);
  return End(0);
}

Disk::Result Disk::Relink(Entry::Kind kind, const std::string& from, const std::string& to) {
  if (const Result error = Begin(Call::kRename).error; error != 0) return End(error);
  const std::optional<Inode> inode = cache().Resolve(from);
  const std::optional<DirectoryName> old_name = NameOf(from);
  const std::optional<DirectoryName> new_name = NameOf(to);
  if (!inode || !old_name || !new_name) return End(-ENOENT);
  const std::optional<Inode> replaced = cache().Resolve(to);
  if (replaced && kind == Entry::Kind::kLink) return End(-EEXIST);
  if (replaced == inode) return End(0);
  if (replaced && !cache().Get(*replaced).entries.empty()) return End(-ENOTEMPTY);
  kind == Entry::Kind::kLink ? cache_.Link(*inode, {*new_name, to})
                             : cache_.Rename(*old_name, {*new_name, to});
  return End(0);
}

Disk::Result Disk::Link(const std::string& from, const std::string& to) {
  return Relink(Entry::Kind::kLink, from, to);
}

Disk::Result Disk::Rename(const std::string& from, const std::string& to) {
  return Relink(Entry::Kind::kRename, from, to);
}

Disk::Result Disk::Remove(const std::string& path) {
  if (const Result error = Begin(Call::kRemove).error; error != 0) return End(error);
  const std::optional<Inode> inode = cache().Resolve(path);
  const std::optional<DirectoryName> name = NameOf(path);
  if (!inode || !name) return End(-ENOENT);
  if (!cache().Get(*inode).entries.empty()) return End(-ENOTEMPTY);
  cache_.Remove({*name, path});
  return End(0);
}

Disk::Result Disk::Read(Inode inode, uint64_t offset, MutableBytes into) {
  const Start start = Begin(Call::kRead);
  if (start.error != 0) return End(start.error);
  if (start.injected == InjectedError::kShort) into = into.first((into.size() + 1) / 2);
  return End(static_cast<Result>(cache().Get(inode).content.Read(offset, into)));
}

Disk::Result Disk::WriteRange(Inode inode, uint64_t offset, uint64_t length, const uint8_t* data) {
  const Start start = Begin(Call::kWrite);
  if (start.error != 0 || length == 0) return End(start.error);
  if (start.injected == InjectedError::kShort) length = Shortened(offset, length);
  cache_.Write(inode, offset, length, [&](FileContent& file) {
    data == nullptr ? file.WriteZeros(offset, length) : file.Write(offset, {data, length});
  });
  return End(static_cast<Result>(length));
}

Disk::Result Disk::Write(Inode inode, uint64_t offset, Bytes data) {
  return WriteRange(inode, offset, data.size(), data.data());
}

Disk::Result Disk::WriteZeros(Inode inode, uint64_t offset, uint64_t length) {
  return WriteRange(inode, offset, length, nullptr);
}

Disk::Result Disk::Allocate(Inode inode, uint64_t offset, uint64_t length) {
  const Start start = Begin(Call::kAllocate);
  // On a full disk, fallocate keeps what it got before it failed.
  if (start.injected == InjectedError::kNoSpace) length = length / 2 / kBlockBytes * kBlockBytes;
  const bool allocates =
      length > 0 && (start.error == 0 || start.injected == InjectedError::kNoSpace);
  if (allocates)
    cache_.Resize(inode, std::max(cache().Get(inode).content.length(), offset + length),
                  /*allocates=*/true);
  return End(start.error);
}

Disk::Result Disk::Truncate(Inode inode, uint64_t length) {
  const Result error = Begin(Call::kTruncate).error;
  if (error == 0) cache_.Resize(inode, length);
  return End(error);
}

Disk::Result Disk::Size(Inode inode) {
  scheduler_.IoStep();
  return End(static_cast<Result>(cache().Get(inode).content.length()));
}

Disk::Result Disk::Sync(Inode inode, std::string_view site, SyncScope scope) {
  if (!omitted_site_.empty() && site == omitted_site_) return 0;
  const Start start = Begin(Call::kSync);
  if (start.injected == InjectedError::kInterrupted) return End(start.error);
  Entry entry{.kind = Entry::Kind::kSync,
              .inode = inode,
              .scope = scope,
              .covers_before = journal().next_sequence(),
              .text = std::string(site)};
  if (start.error != 0) entry.outcome = SyncOutcome::kFailed;
  // Others can write while the sync is under way, and it does not cover them.
  scheduler_.IoStep();
  cache_.Record(std::move(entry));
  return End(start.error);
}

Sequence Disk::Promise(std::string text) {
  cache_.Record({.kind = Entry::Kind::kPromise, .text = std::move(text)});
  NoteCaller();
  return journal().next_sequence() - 1;
}

}  // namespace unplug::faults
