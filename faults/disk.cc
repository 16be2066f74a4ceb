#include "faults/disk.h"

#include <cerrno>

namespace unplug::faults {
namespace {

std::vector<Block> BlocksIn(const FileContent& file, uint64_t offset, uint64_t end) {
  std::vector<Block> blocks;
  blocks.reserve((end - offset) / kBlockBytes + 2);
  for (uint64_t index = offset / kBlockBytes; index * kBlockBytes < std::min(end, file.length());
       ++index) {
    blocks.push_back(file.block(index));
  }
  return blocks;
}

// About half of a range, ending on a sector boundary: only rot tears inside a sector.
uint64_t Shortened(uint64_t offset, uint64_t length) {
  return std::min(length,
                  (offset + length / 2) / kSectorBytes * kSectorBytes + kSectorBytes - offset);
}

}  // namespace

Disk::Disk(Scheduler& scheduler, const DiskState& start, std::vector<Injection> injections)
    : scheduler_(scheduler),
      journal_(start),
      cache_(start.Cached()),
      injector_(std::move(injections)) {}

Disk::Start Disk::Begin(Call call) {
  scheduler_.IoStep();
  const std::optional<Mishap> mishap = scheduler_.overrun() ? std::nullopt : injector_.Next(call);
  if (!mishap || *mishap == Mishap::kDropped) return {0, mishap};
  strikes_.emplace_back(FaultOf(call, *mishap), journal_.next_sequence());
  has_failed_a_call_ |= *mishap == Mishap::kNoSpace || *mishap == Mishap::kIoError;
  constexpr std::array kErrors = {ENOSPC, EIO, EINTR, 0, EOPNOTSUPP};
  return {-kErrors.at(static_cast<size_t>(*mishap)), mishap};
}

Disk::Result Disk::End(Result result) {
  scheduler_.IoStep();
  return result;
}

void Disk::Record(Entry entry, const std::vector<Block>& overwritten) {
  if (entry.changes_names()) ChangeNames(entry, cache_);
  if (!entry.added.name.empty()) cache_.Edit(entry.inode).label = entry.text;
  const EntryPtr recorded = journal_.Append(std::move(entry));
  for (const Listener& listener : listeners_) listener(recorded, overwritten);
}

std::optional<DirectoryName> Disk::NameOf(const std::string& path) const {
  const size_t name_start = path.rfind('/') + 1;
  const std::optional<Inode> parent = cache_.Resolve(std::string_view(path).substr(0, name_start));
  if (!parent || !cache_.Get(*parent).is_directory || name_start == path.size())
    return std::nullopt;
  return DirectoryName{*parent, path.substr(name_start)};
}

Disk::Result Disk::Create(const std::string& path, bool is_directory, Inode& inode) {
  std::optional<DirectoryName> name = NameOf(path);
  if (!name) return -ENOENT;
  inode = cache_.Add(is_directory);
  Record({.kind = Entry::Kind::kCreate,
          .inode = inode,
          .added = std::move(*name),
          .is_directory = is_directory,
          .text = path});
  return 0;
}

Disk::Result Disk::Open(const std::string& path, bool create, Inode& inode) {
  if (const Result error = Begin(Call::kOpen).error; error != 0) return End(error);
  const std::optional<Inode> found = cache_.Resolve(path);
  if (!found) return End(create ? Create(path, false, inode) : -ENOENT);
  inode = *found;
  // A crash may have undone the rename that gave it its label.
  if (cache_.Get(inode).label != path) cache_.Edit(inode).label = path;
  return End(0);
}

Disk::Result Disk::MakeDirectory(const std::string& path) {
  if (const Result error = Begin(Call::kOpen).error; error != 0) return End(error);
  Inode inode{};
  return End(cache_.Resolve(path) ? -EEXIST : Create(path, true, inode));
}

Disk::Result Disk::List(const std::string& path, std::vector<std::string>& names) {
  if (const Result error = Begin(Call::kOpen).error; error != 0) return End(error);
  const std::optional<Inode> directory = cache_.Resolve(path);
  if (!directory) return End(-ENOENT);
  if (!cache_.Get(*directory).is_directory) return End(-ENOTDIR);
  for (const auto& [name, inode] : cache_.Get(*directory).entries) names.push_back(name);
  return End(0);
}

Disk::Result Disk::Relink(Entry::Kind kind, const std::string& from, const std::string& to) {
  if (const Result error = Begin(Call::kRename).error; error != 0) return End(error);
  const std::optional<Inode> inode = cache_.Resolve(from);
  const std::optional<DirectoryName> old_name = NameOf(from);
  const std::optional<DirectoryName> new_name = NameOf(to);
  if (!inode || !old_name || !new_name) return End(-ENOENT);
  const std::optional<Inode> replaced = cache_.Resolve(to);
  if (replaced && kind == Entry::Kind::kLink) return End(-EEXIST);
  if (replaced == inode) return End(0);
  if (replaced && !cache_.Get(*replaced).entries.empty()) return End(-ENOTEMPTY);
  Record({.kind = kind,
          .inode = *inode,
          .removed = kind == Entry::Kind::kRename ? *old_name : DirectoryName(),
          .added = *new_name,
          .replaces = replaced.has_value(),
          .text = to});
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
  const std::optional<Inode> inode = cache_.Resolve(path);
  const std::optional<DirectoryName> name = NameOf(path);
  if (!inode || !name) return End(-ENOENT);
  if (!cache_.Get(*inode).entries.empty()) return End(-ENOTEMPTY);
  Record({.kind = Entry::Kind::kUnlink, .inode = *inode, .removed = *name, .text = path});
  return End(0);
}

Disk::Result Disk::Read(Inode inode, uint64_t offset, MutableBytes into) {
  const Start start = Begin(Call::kRead);
  if (start.error != 0) return End(start.error);
  if (start.mishap == Mishap::kShort) into = into.first((into.size() + 1) / 2);
  return End(static_cast<Result>(cache_.Get(inode).content.Read(offset, into)));
}

Disk::Result Disk::WriteRange(Inode inode, uint64_t offset, uint64_t length, const uint8_t* data) {
  const Start start = Begin(Call::kWrite);
  if (start.error != 0 || length == 0) return End(start.error);
  if (start.mishap == Mishap::kShort) length = Shortened(offset, length);
  FileContent& file = cache_.Edit(inode).content;
  const uint64_t length_before = file.length();
  const std::vector<Block> overwritten =
      listeners_.empty() ? std::vector<Block>() : BlocksIn(file, offset, offset + length);
  data == nullptr ? file.WriteZeros(offset, length) : file.Write(offset, {data, length});
  Record({.kind = Entry::Kind::kWrite,
          .inode = inode,
          .offset = offset,
          .length = length,
          .file_length_before = length_before,
          .file_length_after = file.length(),
          .blocks = BlocksIn(file, offset, offset + length)},
         overwritten);
  return End(static_cast<Result>(length));
}

Disk::Result Disk::Write(Inode inode, uint64_t offset, Bytes data) {
  return WriteRange(inode, offset, data.size(), data.data());
}

Disk::Result Disk::WriteZeros(Inode inode, uint64_t offset, uint64_t length) {
  return WriteRange(inode, offset, length, nullptr);
}

void Disk::Resize(Inode inode, uint64_t length) {
  const uint64_t length_before = cache_.Get(inode).content.length();
  if (length == length_before) return;
  FileContent& file = cache_.Edit(inode).content;
  file.Resize(length);
  // Cutting inside a block dirties it.
  Record(
      {.kind = Entry::Kind::kResize,
       .inode = inode,
       .offset = length,
       .file_length_before = length_before,
       .file_length_after = length,
       .blocks = length < length_before ? BlocksIn(file, length, length) : std::vector<Block>()});
}

Disk::Result Disk::Allocate(Inode inode, uint64_t offset, uint64_t length) {
  const Start start = Begin(Call::kAllocate);
  // On a full disk, fallocate keeps what it got before it failed.
  if (start.mishap == Mishap::kNoSpace) length = length / 2 / kBlockBytes * kBlockBytes;
  const bool allocates = length > 0 && (start.error == 0 || start.mishap == Mishap::kNoSpace);
  if (allocates) Resize(inode, std::max(cache_.Get(inode).content.length(), offset + length));
  return End(start.error);
}

Disk::Result Disk::Truncate(Inode inode, uint64_t length) {
  const Result error = Begin(Call::kTruncate).error;
  if (error == 0) Resize(inode, length);
  return End(error);
}

Disk::Result Disk::Size(Inode inode) {
  scheduler_.IoStep();
  return End(static_cast<Result>(cache_.Get(inode).content.length()));
}

Disk::Result Disk::Sync(Inode inode, std::string_view site, SyncScope scope) {
  if (!omitted_site_.empty() && site == omitted_site_) return 0;
  const Start start = Begin(Call::kSync);
  if (start.mishap == Mishap::kInterrupted) return End(start.error);
  Entry entry{.kind = Entry::Kind::kSync,
              .inode = inode,
              .scope = scope,
              .covers_before = journal_.next_sequence(),
              .text = std::string(site)};
  if (start.mishap == Mishap::kDropped) entry.outcome = SyncOutcome::kDropped;
  if (start.error != 0) entry.outcome = SyncOutcome::kFailed;
  // Others can write while the sync is under way, and it does not cover them.
  scheduler_.IoStep();
  Record(std::move(entry));
  return End(start.error);
}

Sequence Disk::Promise(std::string text) {
  Record({.kind = Entry::Kind::kPromise, .text = std::move(text)});
  return journal_.next_sequence() - 1;
}

}  // namespace unplug::faults
