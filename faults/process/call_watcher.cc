#include "faults/process/call_watcher.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include <algorithm>
#include <filesystem>

#include "faults/process/criu.h"
#include "faults/system/real_directory.h"

namespace unplug::faults {
namespace {

using Kind = FileCall::Kind;

constexpr uint64_t kNoAppend = 0x20;  // RWF_NOAPPEND

bool IsFile(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode);
}

// Where a file will be made, when the path ends in a symlink that leads nowhere.
std::string PastSymlinks(const Tracee& tracee, std::string path) {
  constexpr int kMaxSymlinks = 40;
  for (int count = 0; count < kMaxSymlinks; ++count) {
    const std::optional<std::string> target = ReadLink(path);
    if (!target) break;
    path = target->starts_with('/') ? tracee.Translate(*target)
                                    : path.substr(0, path.rfind('/') + 1) + *target;
  }
  return path;
}

// Whether chattr has given the open file one of these flags.
bool HasFlag(int file, int wanted) {
  int flags = 0;
  return ioctl(file, FS_IOC_GETFLAGS, &flags) == 0 && (flags & wanted) != 0;
}

bool HasSynchronousNames(const std::optional<DirectoryTracker::Name>& name) {
  return name && HasFlag(Descriptor(open(name->dir->path().c_str(), O_RDONLY | O_CLOEXEC)).get(),
                         FS_SYNC_FL | FS_DIRSYNC_FL);
}

// The real path of a name, which need not be there, and is not followed if it is a symlink.
std::string RealPathOfName(std::string path) {
  path.erase(path.find_last_not_of('/') + 1);
  const size_t name = path.rfind('/') + 1;
  return std::filesystem::path(RealPath(path.substr(0, name))) / path.substr(name);
}

// Where a write goes, and whether it waits for the disk.
struct WriteMode {
  WriteMode(const Tracee::OpenFile& open, const FileCall& call) {
    appends = (call.flags & RWF_APPEND) != 0 ||
              ((open.flags & O_APPEND) != 0 && (call.flags & kNoAppend) == 0);
    syncs = (open.flags & O_DSYNC) != 0 || (call.flags & (RWF_SYNC | RWF_DSYNC)) != 0;
    data_only = (open.flags & O_SYNC) != O_SYNC && (call.flags & RWF_SYNC) == 0;
    offset = call.offset.value_or(open.position);
  }

  bool appends;
  bool syncs;
  bool data_only;
  uint64_t offset;  // unless it appends
};

std::optional<CallWatcher::Watch> OnDataOutside(const Tracee& tracee, const FileCall& call,
                                                const struct stat& status, OutsideFiles& outside) {
  if (!S_ISREG(status.st_mode) || !outside.is_on()) return std::nullopt;
  if (call.kind != Kind::kWrite) {
    outside.WillChange(call.path, status, call.offset.value_or(0),
                       call.kind == Kind::kRewrite ? call.length : 0);
    return std::nullopt;
  }
  const WriteMode mode(call.open ? *call.open : tracee.Describe(call.descriptor), call);
  // Only some calls tell their length beforehand.
  const uint64_t length = call.length > 0 ? call.length : UINT64_MAX;
  outside.WillChange(call.path, status, mode.offset, mode.appends ? 0 : length);
  if (!mode.syncs) return std::nullopt;
  return CallWatcher::Watch{.finish = [&outside, id = IdOf(status)](auto) { outside.Sync(id); },
                            .outside = true};
}

}  // namespace

CallWatcher::CallWatcher(const std::string& directory, BlockStore& store, Memory memory,
                         const std::set<pid_t>& tasks)
    : tracker_(std::make_shared<DirectoryTracker>(directory, store, std::move(memory.cache))),
      tasks_(tasks),
      origins_(std::move(memory.origins)),
      stacks_(std::move(memory.stacks)) {
  tracker_->outside() = std::move(memory.outside);
  Attribute({});
  for (const auto& [inode, mapped] : memory.mapped) {
    const std::string path = directory + '/' + tracker_->cache().image().Get(inode).label;
    struct stat status{};
    stat(path.c_str(), &status);
    if (const std::optional<DirectoryTracker::File> file = tracker_->Open(path, status);
        file && file->inode == inode)
      mapped_[inode] = {*file, IdOf(status), mapped.writable, mapped.origin};
  }
}

CallWatcher::Memory CallWatcher::Remember() {
  CatchUp();
  Memory memory{tracker_->cache(), stacks_, origins_, tracker_->outside()};
  for (const auto& [inode, mapped] : mapped_)
    memory.mapped[inode] = {mapped.writable, mapped.origin};
  for (const pid_t task : tasks_) {
    const std::string dir = fmt::format("/proc/{}/fd/", task);
    for (const std::string& name : ListNames(OpenDirectory(dir).get())) {
      struct stat status{};
      if (stat((dir + name).c_str(), &status) != 0 || status.st_nlink > 0) continue;
      if ((Tracee(task).Describe(std::stoi(name)).flags & O_TMPFILE) == O_TMPFILE)
        throw CriuError("a file of O_TMPFILE could never get a name after a restore");
      if (const std::optional<Inode> inode = tracker_->Identify(dir + name, status))
        memory.nameless.push_back({PidNamespace::InnerNumber(task), name, *inode});
    }
  }
  return memory;
}

void CallWatcher::FindNameless(const Memory& memory, const std::map<pid_t, pid_t>& outer) {
  for (const auto& [task, descriptor, inode] : memory.nameless) {
    const std::string path = fmt::format("/proc/{}/fd/{}", outer.at(task), descriptor);
    struct stat status{};
    Checked(stat(path.c_str(), &status), "look at", path);
    tracker_->Recognise(inode, status);
  }
}

Origin CallWatcher::OriginOf(const Tracee& tracee, std::string_view call) {
  const auto [program, is_new] = programs_.try_emplace(tracee.task());
  if (is_new) program->second = tracee.ProgramName();
  return {.call = call,
          .stack = stacks_ ? stacks_->Capture(tracee.task()) : StackId{},
          .program = program->second,
          .task = tracee.task(),
          .time = std::chrono::steady_clock::now()};
}

void CallWatcher::Forget(pid_t task) {
  programs_.erase(task);
  descriptions_.erase(descriptions_.lower_bound({task, 0}),
                      descriptions_.lower_bound({task + 1, 0}));
  if (stacks_) stacks_->Forget(task);
}

void CallWatcher::Attribute(const Origin& origin) {
  while (origins_.size() < journal().entries().size()) {
    const Inode inode = journal().entries()[origins_.size()]->inode;
    origins_.emplace_back(origin).file = tracker_->cache().image().Get(inode).label;
  }
  if (listener_ == nullptr || origins_.empty()) return;
  for (size_t i = 0; i < origins_.size(); ++i)
    listener_->OnEntry(*journal().entries()[i], origins_[i]);
  origins_.clear();
  tracker_->cache().DropEntries();
}

std::optional<CallWatcher::Watch> CallWatcher::Begin(const Tracee& tracee, const FileCall& call,
                                                     const struct stat& status,
                                                     std::vector<Sequence> incomplete) {
  incomplete_ = std::move(incomplete);
  std::optional<Watch> watch = Choose(tracee, call, status);
  if (!watch || watch->outside) return watch;
  watch->origin = OriginOf(tracee, call.name);
  watch->origin.exclusive = call.kind == Kind::kOpen && (call.flags & O_EXCL) != 0;
  const std::optional<Inode> inode = tracker_->Identify(call.path, status);
  if (inode) watch->facts.file = *inode;
  if (inode) watch->facts.disk = tracker_->DiskOf(*inode);
  watch->facts.needs_space = watch->facts.needs_space || call.fallible == Call::kAllocate;
  watch->origin.file = inode ? tracker_->cache().image().Get(*inode).label
                             : call.path.substr(call.path.rfind('/') + 1);
  return watch;
}

void CallWatcher::Finish(const Watch& watch, Result result) {
  if (watch.exclusive && !watch.outside) being_changed_.reset();
  watch.finish(result);
  Attribute(watch.origin);
}

std::optional<CallWatcher::Watch> CallWatcher::Choose(const Tracee& tracee, const FileCall& call,
                                                      const struct stat& status) {
  switch (call.kind) {
    case Kind::kWrite:
    case Kind::kResize:
    case Kind::kRewrite:
      return OnData(tracee, call, status);
    case Kind::kRead:
      return OnRead(tracee, call, status);
    case Kind::kOpen:
      return OnOpen(tracee, call, status);
    case Kind::kName:
    case Kind::kLink:
    case Kind::kRename:
      return OnName(call);
    case Kind::kTraits:
    case Kind::kTime:
      return OnTraits(call);
    case Kind::kSync:
    case Kind::kSyncAll:
    case Kind::kSyncRange:
      return OnSync(tracee, call, status);
    case Kind::kMap:
      return OnMap(tracee, call, status);
    case Kind::kProtect:
      OnProtect(tracee, call);
      return std::nullopt;
    default:
      return std::nullopt;
  }
}

void CallWatcher::RecordImpliedSync(Inode inode) {
  tracker_->cache().Record({.kind = Entry::Kind::kSync,
                            .inode = inode,
                            .scope = SyncScope::kFlagged,
                            .covers_before = journal().next_sequence(),
                            .text = "as chattr asks"});
}

Tracee::OpenFile CallWatcher::OpenFileOf(const Tracee& tracee, const FileCall& call) {
  constexpr size_t kMostDescriptions = 64;
  if (call.open) return *call.open;
  if (descriptions_.size() == kMostDescriptions) descriptions_.clear();
  Descriptor& description = descriptions_[{tracee.task(), call.descriptor}];
  if (!description) description = tracee.OpenDescription(call.descriptor);
  return Tracee::Describe(description);
}

std::optional<CallWatcher::Watch> CallWatcher::OnData(const Tracee& tracee, const FileCall& call,
                                                      const struct stat& status) {
  const std::optional<DirectoryTracker::File> file = tracker_->Open(call.path, status);
  if (!file) return OnDataOutside(tracee, call, status, tracker_->outside());
  Watch watch;
  // The bytes that the call can change.
  uint64_t offset = call.offset.value_or(call.cuts_at);
  uint64_t most_bytes = call.length;
  if (call.kind == Kind::kWrite) {
    most_bytes = call.MostBytes(tracee);
    watch = OnWrite(tracee, call, *file, most_bytes);
    offset = watch.facts.offset;
  } else if (call.kind == Kind::kRewrite) {
    watch.finish = [this, file, call](Result result) {
      if (result.value_or(0) == 0)
        tracker_->MatchBytes(*file, call.offset.value_or(0), call.length);
      if (result == 0 && call.length != INT64_MAX)
        tracker_->cache().Record({.kind = Entry::Kind::kReserve,
                                  .inode = file->inode,
                                  .offset = *call.offset + call.length});
    };
  } else {
    offset += call.length;
    most_bytes = call.length > 0 ? 0 : INT64_MAX;
    watch.syncs = HasFlag(file->reader->get(), FS_SYNC_FL);
    watch.finish = [this, file, call, syncs = watch.syncs](Result result) {
      const bool allocates = call.length > 0;
      if (allocates && result == 0)
        tracker_->cache().Reserve(file->inode, *call.offset, call.length);
      const auto length = [&] {
        return tracker_->cache().image().Get(file->inode).content.length();
      };
      const uint64_t before = length();
      tracker_->MatchLength(*file, allocates);
      // Even ext4 heeds the flag only where it may have blocks to free.
      if (syncs && result >= 0 && !allocates && length() <= before) RecordImpliedSync(file->inode);
    };
  }
  // A store may reach the disk before a write that is made durable after it.
  LookAtMappings(call.kind != Kind::kWrite || watch.syncs ? Look::kAll : Look::kIfCheap);
  if (!tracker_->WillChange(*file, offset, most_bytes)) return std::nullopt;
  watch.finish = [this, file, finish = std::move(watch.finish)](Result result) {
    finish(result);
    tracker_->HasChanged(*file);
  };
  if (watch.exclusive) being_changed_ = file->inode;
  return watch;
}

std::optional<CallWatcher::Watch> CallWatcher::OnRead(const Tracee& tracee, const FileCall& call,
                                                      const struct stat& status) {
  if (!S_ISREG(status.st_mode) || !tracker_->Identify(call.path, status)) return std::nullopt;
  const uint64_t offset = call.offset ? *call.offset : tracee.Describe(call.descriptor).position;
  const auto end = static_cast<uint64_t>(status.st_size);
  // At the end of its file, a read does not go to the disk.
  if (offset >= end) return std::nullopt;
  return Watch{[](Result) {},
               false,
               {.offset = offset,
                .length = std::min(call.length, end - offset),
                .stops_anywhere = journal().start().profile().interrupted_calls}};
}

CallWatcher::Watch CallWatcher::OnWrite(const Tracee& tracee, const FileCall& call,
                                        const DirectoryTracker::File& file, uint64_t most_bytes) {
  WriteMode mode(OpenFileOf(tracee, call), call);
  mode.syncs = mode.syncs || HasFlag(file.reader->get(), FS_SYNC_FL);
  const auto offset = [=, this] {
    return mode.appends ? tracker_->cache().image().Get(file.inode).content.length() : mode.offset;
  };
  const auto finish = [=, this](Result result) {
    if (!result) return tracker_->MatchBytes(file, offset(), most_bytes);
    if (*result <= 0) return;
    tracker_->Wrote(file, offset(), *result);
    if (!mode.syncs) return;
    tracker_->cache().Record({.kind = Entry::Kind::kSync,
                              .inode = file.inode,
                              .scope = SyncScope::kLastWrite,
                              .data_only = mode.data_only,
                              .covers_before = journal().next_sequence(),
                              .text = "a synchronous write"});
  };
  return {.finish = finish,
          .exclusive = !call.input || IsFile(tracee.PathOfDescriptor(*call.input)),
          .facts = {.needs_space = offset() + std::max<uint64_t>(call.length, 1) >
                                   tracker_->cache().image().Get(file.inode).content.length(),
                    .offset = offset(),
                    .length = call.length},
          .syncs = mode.syncs};
}

std::optional<CallWatcher::Watch> CallWatcher::OnOpen(const Tracee& tracee, const FileCall& call,
                                                      const struct stat& status) {
  const auto note_outside = [this, tracee](Result result) {
    struct stat made{};
    if (result >= 0 && stat(tracee.PathOfDescriptor(*result).c_str(), &made) == 0)
      tracker_->outside().Made(tracee.PathOfDescriptor(*result), made);
  };
  if ((call.flags & O_TMPFILE) == O_TMPFILE) {
    if (!tracker_->Identify(call.path, status))
      return Watch{.finish = note_outside, .outside = true};
    return Watch{[this, tracee](Result result) {
      if (result >= 0) tracker_->AddNameless(tracee.PathOfDescriptor(*result));
    }};
  }
  if (status.st_mode != 0) {
    if ((call.flags & O_TRUNC) == 0 || status.st_size == 0) return std::nullopt;
    return OnData(tracee, call, status);
  }
  if ((call.flags & O_CREAT) == 0) return std::nullopt;
  std::optional<Watch> watch =
      OnName({.kind = Kind::kName, .path = PastSymlinks(tracee, call.path)});
  if (watch && watch->outside) watch->finish = note_outside;
  return watch;
}

std::optional<CallWatcher::Watch> CallWatcher::OnNameOutside(const FileCall& call) {
  if (call.fallible == Call::kRemove || !tracker_->outside().is_on()) return std::nullopt;
  const std::string from = call.kind == Kind::kRename ? RealPathOfName(call.source) : "";
  const auto finish = [this, kind = call.kind, from,
                       to = RealPathOfName(call.path)](Result result) {
    struct stat status{};
    if (result != 0 || lstat(to.c_str(), &status) != 0) return;
    if (kind == Kind::kRename) return tracker_->outside().Renamed(from, to);
    if (kind == Kind::kName) tracker_->outside().Forget(status);
    tracker_->outside().Named(to);
  };
  return Watch{.finish = finish, .outside = true};
}

std::optional<CallWatcher::Watch> CallWatcher::OnName(const FileCall& call) {
  const std::optional<DirectoryTracker::Name> to = tracker_->Resolve(call.path);
  const std::optional<DirectoryTracker::Name> from =
      call.kind == Kind::kRename ? tracker_->Resolve(call.source) : std::nullopt;
  if (!to && !from) return OnNameOutside(call);
  CatchUp();
  std::optional<Inode> source;
  if (struct stat status{};
      call.kind == Kind::kLink &&
      fstatat(AT_FDCWD, call.source.c_str(), &status, call.follows ? 0 : AT_SYMLINK_NOFOLLOW) == 0)
    source = tracker_->Identify(call.source, status);
  const uint8_t disk = tracker_->DiskOf((to ? to : from)->name.directory);
  if (to && (from || source) && tracker_->DiskOf(from ? from->name.directory : *source) != disk)
    return Watch{.finish = [](Result) {}, .refusal = EXDEV};
  if (to && (call.kind == Kind::kRename || call.fallible == Call::kRemove))
    tracker_->WillRemove(*to);
  const bool syncs = HasSynchronousNames(to) || HasSynchronousNames(from);
  const auto finish = [=, this, kind = call.kind](Result result) {
    if (kind == Kind::kRename) tracker_->MatchRename(from, to);
    if (kind == Kind::kName) tracker_->MatchName(*to);
    if (kind == Kind::kLink) tracker_->MatchLink(*to, source);
    if (syncs && result >= 0) RecordImpliedSync((to ? to : from)->name.directory);
  };
  return Watch{.finish = finish,
               .facts = {.disk = disk, .needs_space = call.fallible != Call::kRemove},
               .syncs = syncs};
}

std::optional<CallWatcher::Watch> CallWatcher::OnTraits(const FileCall& call) {
  const auto handle = std::make_shared<const Descriptor>(
      open(call.path.c_str(), O_PATH | O_CLOEXEC | (call.follows ? 0 : O_NOFOLLOW)));
  struct stat status{};
  fstat(handle->get(), &status);
  const std::optional<Inode> inode = tracker_->Identify(handle->path(), status);
  if (!inode) {
    tracker_->outside().WillChangeTraits(handle->path(), status);
    return std::nullopt;
  }
  LookAtMappings(Look::kIfCheap);
  if (call.kind == Kind::kTraits)
    return Watch{[=, this](Result) { tracker_->MatchTraits(*inode, handle->get()); }};
  // Or a store from before would seem to come later, and bring its own time.
  CatchUp();
  return Watch{[=, this](Result) { tracker_->MatchTime(*inode, handle->get()); }};
}

std::optional<CallWatcher::Watch> CallWatcher::OnSync(const Tracee& tracee, const FileCall& call,
                                                      const struct stat& status) {
  std::vector<Entry> syncs;
  if (call.kind == Kind::kSyncRange) {
    syncs = SyncsOfRange(tracee, call);
  } else if (call.kind == Kind::kSyncAll) {
    const std::optional<Inode> on_disk = tracker_->Identify(call.path, status);
    if (call.path.empty() || tracker_->LiesOn(status.st_dev) || on_disk) {
      for (const Inode top : tracker_->DiskRoots()) {
        if (!on_disk || tracker_->DiskOf(*on_disk) == tracker_->DiskOf(top))
          syncs.push_back({.inode = top, .scope = SyncScope::kEverything});
      }
      // Only a file of the same file system can be moved in.
      tracker_->outside().SyncAll();
    }
  } else if (const std::optional<Inode> inode = tracker_->Identify(call.path, status)) {
    syncs.push_back({.inode = *inode});
  } else {
    tracker_->outside().Sync(IdOf(status));
  }
  if (syncs.empty()) return std::nullopt;
  CatchUp();
  std::vector<std::shared_ptr<const void>> pins;
  for (Entry& sync : syncs) {
    pins.push_back(tracker_->Pin(sync.inode));
    sync.kind = Entry::Kind::kSync;
    sync.covers_before = journal().next_sequence();
    sync.misses = incomplete_;
    sync.text = call.name;
    sync.data_only = call.name.ends_with("fdatasync") || call.kind == Kind::kSyncRange;
  }
  const auto finish = [this, syncs, pins](Result result) {
    const bool failed = result == -EIO || result == -ENOSPC;
    if (result != 0 && !failed) return;
    for (Entry sync : syncs) {
      sync.outcome = failed ? SyncOutcome::kFailed : SyncOutcome::kDone;
      tracker_->cache().Record(std::move(sync));
    }
  };
  return Watch{.finish = finish, .exclusive = false, .syncs = true, .only_syncs = true};
}

void CallWatcher::MarkOverlapped(Sequence promise) {
  origins_.at(promise - journal().start().next_sequence()).overlapped = true;
}

void CallWatcher::Promise(std::string words, const Origin& origin) {
  CatchUp();
  tracker_->cache().Record({.kind = Entry::Kind::kPromise, .text = std::move(words)});
  Attribute(origin);
}

ProcessRecording CallWatcher::Conclude() {
  CatchUp();
  return {journal(), std::move(origins_), stacks_, tracker_->outside().Remaining()};
}

}  // namespace unplug::faults
