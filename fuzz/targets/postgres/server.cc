#include "fuzz/targets/postgres/server.h"

#include <fmt/core.h>

#include <algorithm>

#include "faults/mirror.h"
#include "fuzz/targets/program/job.h"
#include "fuzz/targets/program/judge.h"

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

Site::Site(const Installation& its_installation, const std::string& scratch,
           const Monitor& its_monitor)
    : installation(its_installation),
      monitor(its_monitor),
      folder(faults::ScratchFolder::Within{scratch}),
      data(folder.path() + "/data"),
      socket_folder(folder.path() + "/socket") {
  // A server and a client both take it for a list.
  if (socket_folder.find_first_of(",\" ") != std::string::npos)
    throw std::runtime_error(
        "PostgreSQL cannot have its socket in a $TMPDIR with a comma, a quote or a space");
}

faults::RecorderOptions Server::LayOut(const faults::Image& image, const std::string& criu) {
  const std::optional<faults::Image> on_disk = std::exchange(site_.on_disk, std::nullopt);
  const faults::Descriptor data =
      on_disk ? faults::OpenDirectory(site_.data) : faults::ResetDirectory(site_.data);
  faults::Mirror mirror(data.get());
  if (on_disk) mirror.Assume(*on_disk);
  mirror.Show(image);
  MakeOwnFolder(site_.socket_folder, site_.installation);
  return {.workplace = {site_.data, site_.installation.user},
          .output = faults::Outlet::Kind::kPipe,
          .criu = criu,
          .scratch = site_.folder.path(),
          .stacks = nullptr,
          .skips_syncs = true,
          .on_messages = [this](const std::string& text) { unread_ += text; }};
}

faults::RecorderOptions Server::Prepare(const faults::DiskState& disk, const std::string& criu) {
  faults::PageCache start(disk);
  if (const faults::DirectoryName lock{faults::kRootInode, kLockFile}; start.Find(lock))
    start.Remove({lock, kLockFile});
  faults::RecorderOptions options = LayOut(start.image(), criu);
  options.start = std::move(start);
  return options;
}

Server::Server(Site& site, const faults::DiskState& disk, const ServerSettings& settings,
               const std::string& criu)
    : site_(site), recorder_(Prepare(disk, criu), site.store) {
  std::vector<std::string> arguments = ArgumentsFor(settings);
  arguments.insert(arguments.end(), {"-k", site.socket_folder});
  recorder_.Start(site.installation.Program("postgres", std::move(arguments)),
                  faults::Recorder::Role::kSilent);
}

Server::Server(Site& site, const faults::Snapshot& snapshot, const std::string& criu)
    : site_(site),
      is_ready_(true),
      recorder_(LayOut(snapshot.files.cache.image(), criu), site.store, &snapshot) {}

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
  site_.monitor.StopIfInterrupted();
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
  return {socket_folder(), [this](pollfd wait) {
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

faults::Recording Server::Finish() {
  faults::Recording recording = recorder_.Finish();
  site_.on_disk = recording.end;
  return recording;
}

}  // namespace unplug::fuzz::postgres
