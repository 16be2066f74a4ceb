#include "faults/process/recorder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

namespace unplug::faults {
namespace {

using Event = Tracer::Event;

constexpr uint64_t kMaxOutputBytes = uint64_t{256} << 20;
// A terminal hands bytes on a moment after they were written, or never if they are flushed away.
constexpr int kTerminalDelayMs = 2000;

std::optional<uid_t> OwnerOf(const Workplace& workplace) {
  return workplace.user ? std::optional(workplace.user->id) : std::nullopt;
}

bool NeedsStatus(FileCall::Kind kind) {
  using Kind = FileCall::Kind;
  return kind != Kind::kName && kind != Kind::kLink && kind != Kind::kRename &&
         kind != Kind::kAccess;
}

}  // namespace

Recorder::Recorder(RecorderOptions options, BlockStore& store)
    : options_(std::move(options)),
      output_(options_.output, OwnerOf(options_.workplace)),
      errors_(Outlet::Kind::kPipe, OwnerOf(options_.workplace)),
      watcher_(options_.workplace.directory, store, *options_.profile, tracer_.tasks()) {}

pid_t Recorder::Start(Command command, Role role) {
  // LeakSanitizer cannot work under a tracer, and would fail the program at its exit.
  const char* leak_options = std::getenv("LSAN_OPTIONS");
  command.environment["LSAN_OPTIONS"] =
      fmt::format("{}:detect_leaks=0", leak_options == nullptr ? "" : leak_options);
  const Descriptor nothing(open("/dev/null", O_RDONLY | O_CLOEXEC));
  const int errors = errors_.writing_end();
  const Streams streams = role == Role::kCommand
                              ? Streams{STDIN_FILENO, output_.writing_end(), errors}
                              : Streams{nothing.get(), errors, errors};
  const pid_t process = tracer_.Start(Launch(command, options_.workplace, streams));
  statuses_[process].reset();
  if (role == Role::kCommand) command_ = process;
  return process;
}

void Recorder::Work(std::chrono::milliseconds longest) {
  constexpr int kEventsBetweenReads = 64;
  int events = 0;
  for (std::optional<Event> event; events < kEventsBetweenReads && (event = tracer_.Next());
       ++events)
    Handle(*event);
  std::array<pollfd, 3> waits = {{{output_.descriptor(), POLLIN, 0},
                                  {errors_.descriptor(), POLLIN, 0},
                                  {tracer_.descriptor(), POLLIN, 0}}};
  poll(waits.data(), waits.size(), events > 0 ? 0 : static_cast<int>(longest.count()));
  if (waits[0].revents != 0) ReadOutput();
  if (waits[1].revents != 0) KeepTail(messages_, errors_.Read());
  if (entry_count() > kMaxEntries) {
    throw std::runtime_error(fmt::format(
        "the command has made more than the limit of {} file operations and promises; give it less "
        "to do",
        kMaxEntries));
  }
}

void Recorder::Handle(const Event& event) {
  if (event.kind == Event::Kind::kCall) {
    queue_.push_back(event);
  } else if (event.kind == Event::Kind::kReturn) {
    End(event.task, event.value);
    Tracer::Resume(event.task);
  } else {
    End(event.task, std::nullopt);
    watcher_.Forget(event.task);
    writers_.erase(event.task);
    std::erase_if(queue_, [&](const Event& call) { return call.task == event.task; });
  }
  if (event.kind == Event::Kind::kEnd && statuses_.contains(event.task) && !statuses_[event.task]) {
    statuses_[event.task] = static_cast<int>(event.value);
    KeepTail(messages_, errors_.Read());
    if (event.task == command_ && event.value == 0) Promise("the command exits", {kExitCall}, 0);
  }
  for (; exclusive_ == 0 && !queue_.empty(); queue_.pop_front()) Begin(queue_.front());
}

void Recorder::Begin(const Event& event) {
  const Tracee tracee(event.task);
  const FileCall call = Decode(tracee, event.value, event.arguments);
  if (call.kind == FileCall::Kind::kRefused) {
    refused_.insert(call.name);
    return Tracer::Refuse(event.task, -ENOSYS);
  }
  struct stat status{};
  if (NeedsStatus(call.kind) && !call.path.empty()) stat(call.path.c_str(), &status);
  if (call.kind == FileCall::Kind::kWrite && output_.Is(status)) {
    last_printer_ = {event.task, printing_[event.task] = watcher_.OriginOf(tracee, call.name)};
    return Tracer::Follow(event.task);
  }
  std::optional<CallWatcher::Watch> watch = watcher_.Begin(tracee, call, status);
  if (!watch) return Tracer::Resume(event.task);
  if (call.fallible && Inject(event.task, call, *watch)) return;
  if (watch->exclusive) {
    exclusive_ = event.task;
    overlap_ = std::exchange(writers_[event.task], false) || overlap_;
  }
  in_flight_.emplace(event.task, std::move(*watch));
  Tracer::Follow(event.task);
}

bool Recorder::Inject(pid_t task, const FileCall& call, const CallWatcher::Watch& watch) {
  const uint64_t shorter =
      call.kind == FileCall::Kind::kWrite ? Shortened(watch.offset, call.length) : call.length;
  if (fallible_calls_.size() < kMaxEntries)
    fallible_calls_.push_back({*call.fallible, watch.origin.stack, shorter < call.length});
  const std::optional<Mishap> mishap = injector_.Next(*call.fallible);
  if (!mishap || (ErrorOf(*mishap) == 0 && shorter == call.length)) return false;
  if (!strike_) strike_ = {watcher_.journal().next_sequence(), *mishap, watch.origin};
  if (ErrorOf(*mishap) == 0) {
    shortened_[task] = call.length;
    Tracer::SetThirdArgument(task, shorter);
    return false;
  }
  watcher_.Finish(watch, -ErrorOf(*mishap));
  Tracer::Refuse(task, -ErrorOf(*mishap));
  return true;
}

void Recorder::End(pid_t task, CallWatcher::Result result) {
  if (const auto length = shortened_.extract(task); length && result)
    Tracer::SetThirdArgument(task, length.mapped());
  if (const auto printing = printing_.extract(task)) {
    last_printer_ = {task, printing.mapped()};
    // The task goes on only once its lines are in the journal.
    bytes_printed_ += std::max<int64_t>(result.value_or(0), 0);
    ReadOutput(bytes_printed_);
  }
  if (const auto call = in_flight_.extract(task)) watcher_.Finish(call.mapped(), result);
  if (exclusive_ == task) exclusive_ = 0;
}

void Recorder::ReadOutput(uint64_t bytes) {
  do {
    const std::string text = output_.Read();
    pollfd wait{output_.descriptor(), POLLIN, 0};
    if (text.empty() && bytes_read_ < bytes && poll(&wait, 1, kTerminalDelayMs) == 0)
      bytes_printed_ = bytes = bytes_read_;
    bytes_read_ += text.size();
    if (bytes_read_ > kMaxOutputBytes)
      throw std::runtime_error(fmt::format("the command has printed more than the limit of {} MiB",
                                           kMaxOutputBytes >> 20));
    for (const char c : text) {
      if (c != '\n') {
        line_ += c;
        continue;
      }
      // A program may have taken the terminal out of raw mode.
      if (line_.ends_with('\r')) line_.pop_back();
      KeepTail(messages_, line_ + '\n');
      if (options_.is_promise(line_)) {
        Promise(line_, last_printer_.second, last_printer_.first);
      } else {
        ++lines_passed_over_;
      }
      line_.clear();
    }
  } while (bytes_read_ < bytes);
}

void Recorder::Promise(std::string words, const Origin& origin, pid_t task) {
  overlap_ = overlap_ || (exclusive_ != 0 && exclusive_ != task);
  for (auto& [writer, promised] : writers_) promised = promised || writer != task;
  watcher_.Promise(std::move(words), origin);
}

Recording Recorder::Finish() {
  const bool stragglers = !all_ended();
  tracer_.KillAll();
  while (!all_ended()) Work(std::chrono::milliseconds(100));
  Recording recording = watcher_.Conclude();
  recording.refused_calls = refused_;
  recording.writes_overlap_a_promise = overlap_;
  recording.killed_stragglers = stragglers;
  recording.fallible_calls = std::move(fallible_calls_);
  recording.strike = strike_;
  recording.lines_passed_over = lines_passed_over_;
  recording.ends_without_newline = !line_.empty() && options_.is_promise(line_);

  Image end = recording.journal.start().durable();
  for (const EntryPtr& entry : recording.journal.entries()) Perform(entry, end);
  if (access(options_.workplace.directory.c_str(), F_OK) != 0)
    throw std::runtime_error(
        "the command removed or moved the disk under test itself; let it work in a folder below");
  const Descriptor directory = OpenDirectory(options_.workplace.directory);
  if (const std::optional<std::string> difference = FirstDifference(directory.get(), end)) {
    throw std::runtime_error(
        fmt::format("the journal does not match the real directory: {}. So some I/O was missed, "
                    "such as that of "
                    "a 32-bit program, or of a process that the command did not start",
                    *difference));
  }
  return recording;
}

}  // namespace unplug::faults
