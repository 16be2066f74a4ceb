#include "faults/process/file_call.h"

#include <fcntl.h>
#include <linux/falloc.h>
#include <linux/fs.h>
#include <linux/openat2.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include <climits>
#include <csignal>
#include <map>
#include <memory>
#include <set>

#include "faults/process/kill_call.h"
#include "faults/system/descriptor.h"

namespace unplug::faults {
namespace {

using Kind = FileCall::Kind;
using Decoder = FileCall (*)(const Tracee&, const Arguments&);

constexpr auto kHere = static_cast<uint64_t>(AT_FDCWD);
constexpr uint64_t kLowWord = UINT32_MAX;

template <Kind TheKind, size_t Index = 0>
FileCall OnDescriptor(const Tracee& task, const Arguments& a) {
  return {.kind = TheKind, .path = task.PathOfDescriptor(a[Index]), .descriptor = a[Index]};
}

template <Kind TheKind, size_t Index = 0, bool Follows = true>
FileCall OnPath(const Tracee& task, const Arguments& a) {
  return {.kind = TheKind, .path = task.PathAt(kHere, a[Index]), .follows = Follows};
}

template <Kind TheKind, size_t Index = 0>
FileCall OnPathAt(const Tracee& task, const Arguments& a) {
  return {.kind = TheKind, .path = task.PathAt(a[Index], a[Index + 1])};
}

template <size_t FlagsIndex, Kind TheKind = Kind::kTraits>
FileCall TraitsAt(const Tracee& task, const Arguments& a) {
  FileCall call = OnPathAt<TheKind>(task, a);
  call.follows =
      (a[FlagsIndex] & AT_SYMLINK_NOFOLLOW) == 0 || call.path == task.PathOfDescriptor(a[0]);
  return call;
}

template <Kind TheKind>
FileCall TwoPaths(const Tracee& task, const Arguments& a) {
  return {.kind = TheKind,
          .path = task.PathAt(kHere, a[1]),
          .source = task.PathAt(kHere, a[0]),
          .follows = false};
}

template <Kind TheKind>
FileCall TwoPathsAt(const Tracee& task, const Arguments& a) {
  const std::string source = task.PathAt(a[0], a[1]);
  return {.kind = TheKind,
          .path = task.PathAt(a[2], a[3]),
          .source = source,
          .follows = (a[4] & AT_SYMLINK_FOLLOW) != 0 || source == task.PathOfDescriptor(a[0])};
}

template <bool HasFlags, Kind TheKind = Kind::kWrite>
FileCall AtOffset(const Tracee& task, const Arguments& a) {
  FileCall call = OnDescriptor<TheKind>(task, a);
  if (a[3] != UINT64_MAX) call.offset = a[3];
  if (HasFlags) call.flags = a[5];
  return call;
}

FileCall Splice(const Tracee& task, const Arguments& a) {
  FileCall call = OnDescriptor<Kind::kWrite, 2>(task, a);
  if (a[3] != 0) call.offset = task.ReadWord(a[3]);
  call.count = a[4];
  call.input = a[0];
  return call;
}

FileCall SendFile(const Tracee& task, const Arguments& a) {
  FileCall call = OnDescriptor<Kind::kWrite>(task, a);
  call.input = a[1];
  call.count = a[3];
  return call;
}

template <Decoder Inner>
FileCall FromBuffer(const Tracee& task, const Arguments& a) {
  FileCall call = Inner(task, a);
  call.count = a[2];
  return call;
}

template <Decoder Inner>
FileCall FromVectors(const Tracee& task, const Arguments& a) {
  FileCall call = FromBuffer<Inner>(task, a);
  call.vectors = a[1];
  return call;
}

template <Decoder Inner>
FileCall Truncation(const Tracee& task, const Arguments& a) {
  FileCall call = Inner(task, a);
  call.cuts_at = a[1];
  return call;
}

FileCall RewriteAll(const Tracee& task, const Arguments& a) {
  return {.kind = Kind::kRewrite, .path = task.PathOfDescriptor(a[0]), .length = INT64_MAX};
}

FileCall Allocate(const Tracee& task, const Arguments& a) {
  const uint64_t mode = a[1] & kLowWord & ~uint64_t{FALLOC_FL_KEEP_SIZE};
  if (mode == 0)
    return {
        .kind = Kind::kResize, .path = task.PathOfDescriptor(a[0]), .offset = a[2], .length = a[3]};
  FileCall call = RewriteAll(task, a);
  call.offset = a[2];
  if (mode == FALLOC_FL_PUNCH_HOLE || mode == FALLOC_FL_ZERO_RANGE) call.length = a[3];
  return call;
}

FileCall Open(std::string path, uint64_t flags) {
  return {.kind = Kind::kOpen, .path = std::move(path), .flags = flags};
}

FileCall OpenWithHow(const Tracee& task, const Arguments& a) {
  const bool in_root = (task.ReadWord(a[2] + offsetof(open_how, resolve)) & RESOLVE_IN_ROOT) != 0;
  return Open(in_root ? task.PathInRoot(a[0], a[1]) : task.PathAt(a[0], a[1]), task.ReadWord(a[2]));
}

FileCall Map(const Tracee& task, const Arguments& a) {
  FileCall call = OnDescriptor<Kind::kMap, 4>(task, a);
  call.flags = a[2];
  return call;
}

template <Kind TheKind>
FileCall OnMemory(const Tracee& /*task*/, const Arguments& a) {
  return {.kind = TheKind, .offset = a[0], .length = a[1]};
}

template <Kind TheKind>
FileCall Bare(const Tracee& /*task*/, const Arguments& /*a*/) {
  return {.kind = TheKind};
}

// The bits of one argument under a mask have a value.
struct Condition {
  unsigned argument = 0;
  uint64_t mask = 0;
  uint64_t value = 0;
};

struct Row {
  const char* name;
  Decoder decode;
  std::vector<Condition> when;  // any of them; always, if there are none
  int number = 0;               // if libseccomp may be too old to know it
};

std::vector<Condition> ChangingOpens(unsigned argument) {
  return {
      {argument, O_CREAT, O_CREAT}, {argument, O_TRUNC, O_TRUNC}, {argument, O_TMPFILE, O_TMPFILE}};
}

std::vector<Row> DataRows() {
  return {{"write", FromBuffer<OnDescriptor<Kind::kWrite>>},
          {"writev", FromVectors<OnDescriptor<Kind::kWrite>>},
          {"pwrite64", FromBuffer<AtOffset<false>>},
          {"pwritev", FromVectors<AtOffset<false>>},
          {"pwritev2", FromVectors<AtOffset<true>>},
          {"sendfile", SendFile},
          {"splice", Splice},
          {"copy_file_range", Splice},
          {"vmsplice", OnDescriptor<Kind::kWrite>},
          {"tee", OnDescriptor<Kind::kWrite, 1>},
          {"ftruncate", Truncation<OnDescriptor<Kind::kResize>>},
          {"truncate", Truncation<OnPath<Kind::kResize>>},
          {"fallocate", Allocate},
          {"ioctl", RewriteAll, {{1, kLowWord, FICLONE}, {1, kLowWord, FICLONERANGE}}},
          {"fsync", OnDescriptor<Kind::kSync>},
          {"fdatasync", OnDescriptor<Kind::kSync>},
          {"syncfs", OnDescriptor<Kind::kSyncAll>},
          {"sync", Bare<Kind::kSyncAll>},
          {"mmap", Map, {{3, MAP_SHARED | MAP_ANONYMOUS, MAP_SHARED}}},
          {"mprotect", OnMemory<Kind::kProtect>, {{2, PROT_WRITE, PROT_WRITE}}},
          {"pkey_mprotect", OnMemory<Kind::kProtect>, {{2, PROT_WRITE, PROT_WRITE}}},
          {"msync", OnMemory<Kind::kSyncRange>, {{2, MS_SYNC, MS_SYNC}}},
          {"io_uring_setup", Bare<Kind::kAsync>},
          {"io_uring_register", Bare<Kind::kAsync>},
          {"io_uring_enter", Bare<Kind::kAsync>},
          {"io_submit", Bare<Kind::kAsync>}};
}

std::vector<Row> ReadRows() {
  return {{"read", OnDescriptor<Kind::kRead>},
          {"readv", OnDescriptor<Kind::kRead>},
          {"pread64", AtOffset<false, Kind::kRead>},
          {"preadv", AtOffset<false, Kind::kRead>},
          {"preadv2", AtOffset<false, Kind::kRead>}};
}

std::vector<Row> NameRows() {
  return {
      {"open",
       [](const Tracee& t, const Arguments& a) { return Open(t.PathAt(kHere, a[0]), a[1]); },
       ChangingOpens(1)},
      {"openat",
       [](const Tracee& t, const Arguments& a) { return Open(t.PathAt(a[0], a[1]), a[2]); },
       ChangingOpens(2)},
      {"openat2", OpenWithHow},
      {"creat", [](const Tracee& t,
                   const Arguments& a) { return Open(t.PathAt(kHere, a[0]), O_CREAT | O_TRUNC); }},
      {"mkdir", OnPath<Kind::kName>},
      {"mkdirat", OnPathAt<Kind::kName>},
      {"mknod", OnPath<Kind::kName>},
      {"mknodat", OnPathAt<Kind::kName>},
      {"symlink", OnPath<Kind::kName, 1>},
      {"symlinkat", OnPathAt<Kind::kName, 1>},
      {"unlink", OnPath<Kind::kName>},
      {"unlinkat", OnPathAt<Kind::kName>},
      {"rmdir", OnPath<Kind::kName>},
      {"link", TwoPaths<Kind::kLink>},
      {"linkat", TwoPathsAt<Kind::kLink>},
      {"rename", TwoPaths<Kind::kRename>},
      {"renameat", TwoPathsAt<Kind::kRename>},
      {"renameat2", TwoPathsAt<Kind::kRename>}};
}

std::vector<Row> TraitRows() {
  return {{"chmod", OnPath<Kind::kTraits>},
          {"fchmod", OnDescriptor<Kind::kTraits>},
          {"fchmodat", OnPathAt<Kind::kTraits>},
          {"fchmodat2", TraitsAt<3>, {}, 452},
          {"chown", OnPath<Kind::kTraits>},
          {"lchown", OnPath<Kind::kTraits, 0, false>},
          {"fchown", OnDescriptor<Kind::kTraits>},
          {"fchownat", TraitsAt<4>},

          {"setxattr", OnPath<Kind::kTraits>},
          {"lsetxattr", OnPath<Kind::kTraits, 0, false>},
          {"fsetxattr", OnDescriptor<Kind::kTraits>},
          {"setxattrat", TraitsAt<2>, {}, 463},
          {"removexattr", OnPath<Kind::kTraits>},
          {"lremovexattr", OnPath<Kind::kTraits, 0, false>},
          {"fremovexattr", OnDescriptor<Kind::kTraits>},
          {"removexattrat", TraitsAt<2>, {}, 466},
          {"utime", OnPath<Kind::kTime>},
          {"utimes", OnPath<Kind::kTime>},
          {"futimesat", OnPathAt<Kind::kTime>},
          {"utimensat", TraitsAt<3, Kind::kTime>}};
}

// By number, without the calls that this architecture lacks.
const std::map<uint64_t, Row>& Table() {
  static const std::map<uint64_t, Row> kTable = [] {
    std::map<uint64_t, Row> table;
    for (const std::vector<Row>& rows : {DataRows(), ReadRows(), NameRows(), TraitRows()}) {
      for (const Row& row : rows) {
        const int number = row.number != 0 ? row.number : seccomp_syscall_resolve_name(row.name);
        if (number >= 0) table.emplace(number, row);
      }
    }
    return table;
  }();
  return kTable;
}

const std::set<int64_t>& ProcessorCalls() {
  static const std::set<int64_t> kNumbers = [] {
    std::set<int64_t> numbers;
    for (const char* name : {"sched_getaffinity", "sched_setaffinity", "clone", "clone3", "fork",
                             "vfork", "execve", "execveat"}) {
      if (const int number = seccomp_syscall_resolve_name(name); number >= 0)
        numbers.insert(number);
    }
    return numbers;
  }();
  return kNumbers;
}

std::optional<Call> FallibleAs(const FileCall& call) {
  switch (call.kind) {
    case Kind::kRead:
      return Call::kRead;
    case Kind::kWrite:
      return Call::kWrite;
    case Kind::kResize:
      return call.name == "fallocate" ? Call::kAllocate : Call::kTruncate;
    case Kind::kName:
      return call.name.starts_with("unlink") || call.name == "rmdir" ? Call::kRemove : Call::kOpen;
    case Kind::kOpen:
    case Kind::kLink:
      return Call::kOpen;
    case Kind::kRename:
      return Call::kRename;
    case Kind::kSync:
    case Kind::kSyncRange:
      return Call::kSync;
    default:
      return std::nullopt;
  }
}

void Require(int result) {
  errno = -result;
  Checked(result, "build the system call filter");
}

void AddRule(void* filter, uint32_t action, int number, const std::vector<Condition>& all) {
  std::vector<scmp_arg_cmp> tests;
  tests.reserve(all.size());
  for (const Condition& condition : all)
    tests.push_back({condition.argument, SCMP_CMP_MASKED_EQ, condition.mask, condition.value});
  Require(seccomp_rule_add_array(filter, action, number, static_cast<unsigned>(tests.size()),
                                 tests.data()));
}

}  // namespace

uint64_t FileCall::MostBytes(const Tracee& tracee) const {
  // No call of Linux moves more.
  constexpr uint64_t kMostPerCall = INT32_MAX;
  if (vectors == 0) return std::min(count, kMostPerCall);
  std::vector<iovec> pieces(std::min<uint64_t>(count, IOV_MAX));
  tracee.Read(vectors, {reinterpret_cast<uint8_t*>(pieces.data()), pieces.size() * sizeof(iovec)});
  uint64_t bytes = 0;
  for (const iovec& piece : pieces) bytes += std::min(piece.iov_len, kMostPerCall);
  return bytes;
}

FileCall Decode(const Tracee& tracee, uint64_t number, const Arguments& arguments) {
  const auto row = Table().find(number);
  if (row == Table().end()) return {};
  FileCall call = row->second.decode(tracee, arguments);
  call.name = row->second.name;
  if (call.kind == Kind::kOpen || call.kind == Kind::kName || call.kind == Kind::kLink ||
      call.kind == Kind::kRename || call.kind == Kind::kTraits || call.name == "truncate") {
    for (std::string* path : {&call.path, &call.source}) *path = tracee.PastOwnSymlinks(*path);
  }
  call.fallible = FallibleAs(call);
  if (call.name == "write" || call.name == "pwrite64" || call.name == "read" ||
      call.name == "pread64")
    call.length = arguments[2];
  return call;
}

std::vector<std::string> KnownCalls() {
  std::vector<std::string> names;
  for (const auto& [number, row] : Table()) names.emplace_back(row.name);
  return names;
}

// The kernel's own workers for io_uring get the processors of the task that sets it up.
bool ShowsProcessors(int64_t number) {
  return ProcessorCalls().contains(number) || number == SYS_io_uring_setup;
}

std::vector<sock_filter> BuildFilter(bool with_reads, bool with_kills) {
  const std::unique_ptr<void, void (*)(void*)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                      seccomp_release);
  // What a 32-bit program does to files is missed, and shows when the journal is checked.
  Require(seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW));
  for (const auto& [number, row] : Table()) {
    if (!with_reads && std::string_view(row.name).find("read") != std::string_view::npos) continue;
    if (row.when.empty()) AddRule(filter.get(), SCMP_ACT_TRACE(0), static_cast<int>(number), {});
    for (const Condition& condition : row.when)
      AddRule(filter.get(), SCMP_ACT_TRACE(0), static_cast<int>(number), {condition});
  }
  for (const int64_t number : ProcessorCalls())
    AddRule(filter.get(), SCMP_ACT_TRACE(0), static_cast<int>(number), {});
  for (const KillCall& call : kKillCalls) {
    if (with_kills)
      AddRule(filter.get(), SCMP_ACT_TRACE(0), call.number,
              {{call.signal_argument, kLowWord, SIGKILL}});
  }
  // It would close the process's directory in /proc to us. The call succeeds, and does nothing.
  AddRule(filter.get(), SCMP_ACT_ERRNO(0), SCMP_SYS(prctl),
          {{0, kLowWord, PR_SET_DUMPABLE}, {1, kLowWord, 0}});

  const Descriptor file(Checked(memfd_create("unplug-filter", MFD_CLOEXEC), "make a file"));
  Require(seccomp_export_bpf(filter.get(), file.get()));
  std::vector<sock_filter> program(lseek(file.get(), 0, SEEK_END) / sizeof(sock_filter));
  ReadAt(file.get(), 0,
         {reinterpret_cast<uint8_t*>(program.data()), program.size() * sizeof(sock_filter)});
  return program;
}

}  // namespace unplug::faults
