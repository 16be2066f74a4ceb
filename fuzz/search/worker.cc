#include "fuzz/search/worker.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <regex>
#include <sstream>
#include <system_error>

#include "faults/system/child.h"
#include "fuzz/case/case_file.h"
#include "fuzz/search/encoding.h"
#include "fuzz/search/judge.h"

namespace unplug::fuzz {
namespace {

constexpr Seconds kTimeToClearUp{20};
constexpr size_t kMaxErrorBytes = size_t{16} * 1024;

// An exception must end the child here, and not unwind into its copy of the parent's stack.
// NOLINTNEXTLINE(bugprone-exception-escape)
[[noreturn]] void RunChild(const std::function<void(const Channel&)>& main,
                           const Channel& channel) noexcept {
  main(channel);
  _exit(0);
}

std::string ReadEnd(int file, size_t most_bytes) {
  const off_t end = lseek(file, 0, SEEK_END);
  std::string text(std::min<size_t>(end, most_bytes), '\0');
  text.resize(std::max<ssize_t>(pread(file, text.data(), text.size(), end - std::ssize(text)), 0));
  return text;
}

}  // namespace

Worker::Worker(const std::function<void(const Channel&)>& main, bool clears_up)
    : clears_up_(clears_up),
      errors_(memfd_create("unplug-worker-errors", MFD_CLOEXEC)),
      notes_(memfd_create("unplug-worker-notes", MFD_CLOEXEC)) {
  std::array<int, 2> ends{};
  if (!errors_ || !notes_ || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) < 0)
    faults::ThrowErrno("connect a worker");
  socket_ = faults::Descriptor(ends[0]);
  const faults::Descriptor childs_end(ends[1]);
  std::fflush(nullptr);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) faults::ThrowErrno("start a worker");
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(0);
    // Ctrl-C reaches the whole process group, and is for the parent to act on.
    for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::signal(signal, SIG_IGN);
    dup2(errors_.get(), STDERR_FILENO);
    socket_ = {};
    RunChild(main, {childs_end.get(), notes_.get()});
  }
}

Worker::~Worker() {
  if (!alive()) return;
  if (clears_up_) shutdown(socket_.get(), SHUT_RDWR);
  faults::AwaitChild(pid_, {clears_up_ ? kTimeToClearUp : Seconds()});
}

std::string Worker::note() const { return ReadEnd(notes_.get(), kMaxCaseBytes); }

void Worker::EndIfStuck(std::chrono::duration<double> limit) {
  clockid_t clock{};
  timespec used{};
  if (clock_getcpuclockid(pid_, &clock) != 0 || clock_gettime(clock, &used) != 0) return;
  const auto total = std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
  const auto now = std::chrono::steady_clock::now();
  // A long gap means that we were stopped too, as by Ctrl-Z.
  idle_ += std::min<std::chrono::duration<double>>(now - std::exchange(looked_at_, now),
                                                   std::chrono::seconds(1));
  if (total != std::exchange(processor_time_, total)) idle_ = {};
  stuck_ = stuck_ || (idle_ > limit && kill(pid_, SIGKILL) == 0);
}

void Worker::Send(const std::string& request) {
  idle_ = {};
  looked_at_ = std::chrono::steady_clock::now();
  // If the child is gone, Finish finds out.
  SendMessage(socket_.get(), request);
}

bool Worker::Await() const {
  constexpr int kPollMs = 100;
  pollfd wait{socket_.get(), POLLIN, 0};
  return poll(&wait, 1, kPollMs) > 0;
}

RunResult Worker::Finish() {
  constexpr int kStallMs = 15'000;
  if (const std::optional<std::string> reply = ReceiveMessage(socket_.get(), kStallMs))
    return DecodeResult(*reply);
  // A child that has died has hung up. Any other has stalled in the middle of its reply.
  pollfd wait{socket_.get(), POLLIN, 0};
  if (poll(&wait, 1, 0) == 0) stuck_ = kill(pid_, SIGKILL) == 0;
  return {.findings = {ExplainDeath()}};
}

Finding Worker::ExplainDeath() {
  const int status = faults::AwaitChild(std::exchange(pid_, 0));
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (signal == SIGPIPE) throw std::runtime_error("nobody reads the output any more");
  if (stuck_)
    return {.failure = {kHang, kStuck, "the worker stood still, and used no processor time"},
            .repeats = false};
  if (signal == SIGKILL)
    return {.failure = {"worker-died", "killed",
                        "the worker was killed from outside, perhaps for lack of memory",
                        "the run ends"},
            .repeats = false};
  if (signal == SIGVTALRM)
    return {{kHang, kOutOfProcessorTime,
             "the run passed its limit of processor time, as an endless loop would"}};
  Finding finding;
  std::string summary = signal != 0
                            ? fmt::format("the worker died of a signal: {}", strsignal(signal))
                            : fmt::format("the worker exited with status {}", WEXITSTATUS(status));
  std::istringstream lines(ReadEnd(errors_.get(), kMaxErrorBytes));
  constexpr std::string_view kSummaryMark = "SUMMARY: ";
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(kSummaryMark)) summary = line.substr(kSummaryMark.size());
    finding.story.push_back(line);
  }
  // The C library's words for a failed assert.
  const std::string last = signal == SIGABRT && !finding.story.empty() ? finding.story.back() : "";
  if (const size_t start = last.find("Assertion "); start != std::string::npos)
    return {{"assertion", last.substr(start), last.substr(last.find(' ') + 1)}};
  // Paths and addresses differ from one build to the next.
  static const std::regex kParticulars(R"(\S*/\S*|0x[0-9a-f]+|\(BuildId: \w+\))");
  finding.failure = {"sanitizer", std::regex_replace(summary, kParticulars, ""), summary};
  return finding;
}

}  // namespace unplug::fuzz
