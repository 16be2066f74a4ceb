#include "fuzz/core/worker.h"

#include <fmt/core.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <sstream>
#include <system_error>

#include "fuzz/core/json.h"

namespace unplug::fuzz {
namespace {

// For a loop that takes no step. Processor time, so that a busy machine raises no false alarm.
constexpr time_t kMaxRunProcessorSeconds = 300;
constexpr size_t kMaxErrorBytes = size_t{16} * 1024;

[[noreturn]] void ThrowSystemError(const char* what) {
  throw std::system_error(errno, std::generic_category(), what);
}

template <typename Call>
bool Transfer(size_t bytes, const Call& call) {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count = call(done);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    done += std::max<ssize_t>(count, 0);
  }
  return true;
}

bool Send(int socket, const void* data, size_t bytes) {
  return Transfer(bytes, [&](size_t done) {
    return send(socket, static_cast<const char*>(data) + done, bytes - done, MSG_NOSIGNAL);
  });
}

bool Receive(int socket, void* data, size_t bytes) {
  return Transfer(bytes, [&](size_t done) {
    return recv(socket, static_cast<char*>(data) + done, bytes - done, 0);
  });
}

bool SendMessage(int socket, const std::string& message) {
  const uint64_t size = message.size();
  return Send(socket, &size, sizeof(size)) && Send(socket, message.data(), size);
}

bool ReceiveMessage(int socket, std::string& message) {
  uint64_t size = 0;
  if (!Receive(socket, &size, sizeof(size))) return false;
  message.resize(size);
  return Receive(socket, message.data(), size);
}

// An exception must end the child here, and not unwind into its copy of the parent's stack.
[[noreturn]] void Serve(int socket,
                        const Worker::Job& job) noexcept {  // NOLINT(bugprone-exception-escape)
  // Each crash state allocates and frees much the same memory. Keep it, and spare the page faults.
  mallopt(M_TRIM_THRESHOLD, 64 << 20);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  for (std::string request; ReceiveMessage(socket, request);) {
    const itimerval limit{.it_value = {.tv_sec = kMaxRunProcessorSeconds}};
    setitimer(ITIMER_VIRTUAL, &limit, nullptr);
    if (!SendMessage(socket, EncodeResult(job(request)))) break;
  }
  _exit(0);
}

}  // namespace

Worker::Worker(const Job& job) : errors_(memfd_create("unplug-worker-errors", MFD_CLOEXEC)) {
  std::array<int, 2> ends{};
  if (errors_ < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) < 0)
    ThrowSystemError("could not connect a worker");
  socket_ = ends[0];
  std::fflush(nullptr);
  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) ThrowSystemError("could not start a worker");
  if (pid_ == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(0);
    // Ctrl-C reaches the whole process group, and is for the parent to act on.
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGTERM, SIG_IGN);
    dup2(errors_, STDERR_FILENO);
    close(socket_);
    Serve(ends[1], job);
  }
  close(ends[1]);
}

Worker::~Worker() {
  if (alive()) {
    kill(pid_, SIGKILL);
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  close(socket_);
  close(errors_);
}

void Worker::Start(const std::string& request) const {
  // If the child is gone, Finish finds out.
  SendMessage(socket_, request);
}

RunResult Worker::Finish() {
  if (std::string reply; ReceiveMessage(socket_, reply)) return DecodeResult(reply);
  return {.finding = ExplainDeath()};
}

Finding Worker::ExplainDeath() {
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  if (signal == SIGKILL || signal == SIGPIPE || signal == SIGHUP) {
    throw std::runtime_error(fmt::format("a worker was ended from outside ({}){}",
                                         strsignal(signal),
                                         signal == SIGKILL ? "; is memory short?" : ""));
  }
  Finding finding;
  if (signal == SIGVTALRM) {
    finding.failure = {"hang", "processor time",
                       fmt::format("the run used {} s of processor time", kMaxRunProcessorSeconds)};
    return finding;
  }
  std::string summary = signal != 0
                            ? fmt::format("the worker died of a signal: {}", strsignal(signal))
                            : fmt::format("the worker exited with status {}", WEXITSTATUS(status));
  std::string errors(kMaxErrorBytes, '\0');
  errors.resize(std::max<ssize_t>(pread(errors_, errors.data(), errors.size(), 0), 0));
  std::istringstream lines(errors);
  constexpr std::string_view kSummaryMark = "SUMMARY: ";
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(kSummaryMark)) summary = line.substr(kSummaryMark.size());
    finding.story.push_back(line);
  }
  finding.failure = {"sanitizer", summary, summary};
  return finding;
}

}  // namespace unplug::fuzz
