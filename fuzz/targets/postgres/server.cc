#include "fuzz/targets/postgres/server.h"

#include <fmt/core.h>

#include <algorithm>

#include "faults/system/mirror.h"
#include "fuzz/targets/process/job.h"
#include "fuzz/targets/process/program/program_judge.h"

namespace unplug::fuzz::postgres {
namespace {

constexpr Seconds kMoment{0.01};

// Then it is for the client to judge. A parallel worker reports to its backend, if that still
// waits.
bool GoesToClient(const Message& message) {
  return message.process == "client backend" || message.process == "parallel worker";
}

// Autovacuum is cancelled, or finds that its table has gone.
bool IsRoutine(const Message& message) {
  return message.is_contention() || (message.process.starts_with("autovacuum") &&
                                     (message.code == "57014" || message.code == "42P01"));
}

}  // namespace

ServerDirectories::ServerDirectories(const Installation& its_installation,
                                     const std::string& scratch, const Monitor& its_monitor)
    : installation(its_installation),
      monitor(its_monitor),
      dir(faults::ScratchDirectory::Within{scratch}),
      data(dir.path() + "/data"),
      socket_dir(dir.path() + "/socket") {
  // A server and a client both take it for a list.
  if (socket_dir.find_first_of(",\" ") != std::string::npos)
    throw std::runtime_error(
        "PostgreSQL cannot have its socket in a $TMPDIR with a comma, a quote or a space");
}

faults::RecorderOptions Server::LayOut(const faults::Image& image, const std::string& criu) {
  const std::optional<faults::Image> on_disk = std::exchange(dirs_.on_disk, std::nullopt);
  const faults::Descriptor data =
      on_disk ? faults::OpenDirectory(dirs_.data) : faults::ResetDirectory(dirs_.data);
  faults::Mirror mirror(data.get());
  if (on_disk) mirror.Assume(*on_disk);
  mirror.Materialize(image);
  MakeOwnDirectory(dirs_.socket_dir, dirs_.installation);
  return {.exec_context = {dirs_.data, dirs_.installation.user},
          .output = faults::OutputCapture::Kind::kPipe,
          .criu = criu,
          .scratch = dirs_.dir.path(),
          .skips_syncs = true,
          .on_messages = [this](const std::string& text) { unread_ += text; },
          .counts_reads = dirs_.counts_reads,
          .inherited = {}};
}

faults::RecorderOptions Server::Prepare(const faults::DiskState& disk, const std::string& criu) {
  faults::PageCache start(disk);
  if (const faults::DirectoryName lock{faults::kRootInode, kLockFile}; start.Find(lock))
    start.Remove({lock, kLockFile});
  faults::RecorderOptions options = LayOut(start.image(), criu);
  options.start = std::move(start);
  return options;
}

Server::Server(ServerDirectories& dirs, const faults::DiskState& disk,
               const ServerSettings& settings, const std::string& criu)
    : dirs_(dirs), recorder_(Prepare(disk, criu), dirs.store) {
  std::vector<std::string> arguments = ArgumentsFor(settings);
  arguments.insert(arguments.end(), {"-k", dirs.socket_dir});
  recorder_.Start(dirs.installation.Program("postgres", std::move(arguments)),
                  faults::Recorder::Role::kSilent);
}

Server::Server(ServerDirectories& dirs, const faults::Snapshot& snapshot, const std::string& criu)
    : dirs_(dirs),
      is_ready_(true),
      recorder_(LayOut(snapshot.files.cache.image(), criu), dirs.store, &snapshot) {}

void Server::RefuseShortage(const Message& message) const {
  if (!FaultExplains(message)) message.RefuseShortage();
}

void Server::Read(const Message& message) {
  const auto says = [&](const char* words) {
    return message.text.find(words) != std::string::npos;
  };
  const auto fail = [&](const char* kind) {
    RefuseShortage(message);
    if (!failure_)
      failure_ =
          is_ready_ ? message.AsFailure(kind, message.process.empty() ? "during the run"
                                                                      : "in its " + message.process)
                    : message.AsFailure(kRecoveryFailed, "at its start");
  };
  const bool explained = FaultExplains(message);
  if (message.severity == "LOG" && says("ready to accept connections")) {
    is_ready_ = true;
  } else if (message.severity == "LOG" && says("was terminated by signal 9") && !has_panicked_) {
    throw std::runtime_error(
        "a process of PostgreSQL was killed from outside, perhaps for lack of memory");
  } else if (message.severity == "TRAP" ||
             (message.severity == "LOG" && says("was terminated by signal") && !has_panicked_)) {
    fail(kAssertion);
  } else if (message.severity == "PANIC") {
    has_panicked_ = true;
    if (!explained) fail(kPanic);
  } else if (message.is_error() && !GoesToClient(message) && !explained && !has_panicked_ &&
             (!is_ready_ || !IsRoutine(message))) {
    fail(kUnexpectedError);
  }
}

void Server::Work(Seconds longest, std::vector<pollfd> others) {
  dirs_.monitor.StopIfInterrupted();
  recorder_.Work(std::chrono::ceil<std::chrono::milliseconds>(longest), std::move(others));
  for (size_t end = 0; (end = unread_.find('\n')) != std::string::npos; unread_.erase(0, end + 1)) {
    if (const std::optional<Message> message = Message::FromLog(unread_.substr(0, end)))
      Read(*message);
  }
}

void Server::Linger(Seconds longest) {
  for (const Stopwatch watch; !has_ended() && watch.elapsed() < longest;)
    Work(std::min(longest, kMoment));
}

bool Server::AwaitReady() {
  for (const Stopwatch watch; !is_ready_ && !failure_; Work(kMoment)) {
    if (has_ended()) {
      const std::string seen = "it " + faults::DescribeStatus(*recorder_.StatusOf(kPostmaster));
      failure_ = {kRecoveryFailed, "exit", "PostgreSQL does not start: " + seen, "it starts",
                  seen + LastLines(recorder_.messages())};
    } else if (watch.elapsed() > kLongestSilence) {
      failure_ = {kHang, "start",
                  fmt::format("PostgreSQL is not ready after {:g} s", kLongestSilence.count())};
    }
  }
  return !failure_;
}

Connection Server::Connect() {
  return {socket_dir(), [this](pollfd wait) {
            for (const Stopwatch watch; poll(&wait, 1, 0) <= 0; Work(kMoment, {wait})) {
              if (watch.elapsed() > kLongestSilence)
                throw std::runtime_error("PostgreSQL does not answer");
            }
          }};
}

void Server::ShutDown() {
  if (!has_ended()) kill(recorder_.NumberOf(kPostmaster), SIGINT);
  Linger(kLongestSilence);
  if (recorder_.StatusOf(kPostmaster) != 0)
    throw std::runtime_error("PostgreSQL did not shut down cleanly" +
                             LastLines(recorder_.messages()));
}

faults::ProcessRecording Server::Finish() {
  faults::ProcessRecording recording = recorder_.Finish();
  dirs_.on_disk = recording.end;
  return recording;
}

}  // namespace unplug::fuzz::postgres
