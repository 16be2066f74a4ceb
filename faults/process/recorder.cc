#include "faults/process/recorder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

namespace unplug::faults {
namespace {

using Kind = FileCall::Kind;

using Event = Tracer::Event;

constexpr uint64_t kMaxOutputBytes = uint64_t{256} << 20;
constexpr size_t kMaxLineBytes = size_t{16} << 20;
// A terminal hands bytes on a moment after they were written, or never if they are flushed away.
constexpr int kTerminalDelayMs = 2000;

CallWatcher MakeWatcher(RecorderOptions& options, BlockStore& store, const Snapshot* from,
                        const Tracer& tracer) {
  const std::string& directory = options.exec_context.directory;
  if (from != nullptr) return {directory, store, from->files, tracer.tasks()};
  if (!options.start) return {directory, store, *options.profile, options.stacks, tracer.tasks()};
  return {directory, store, {std::move(*options.start), options.stacks}, tracer.tasks()};
}

bool NeedsStatus(FileCall::Kind kind) {
  return kind != Kind::kName && kind != Kind::kLink && kind != Kind::kRename &&
         kind != Kind::kTraits && kind != Kind::kTime;
}

// Whether there is more to it than the dots, spaces and escape sequences of a progress bar.
bool HasWords(std::string_view text) {
  bool in_escape = false;
  return std::ranges::any_of(text, [&](unsigned char c) {
    const bool is_word = !in_escape && (std::isalnum(c) != 0 || c >= 0x80);
    in_escape = c == '\x1b' || (in_escape && std::isalpha(c) == 0);
    return is_word;
  });
}

}  // namespace

Recorder::Recorder(RecorderOptions options, BlockStore& store, const Snapshot* from)
    : options_(std::move(options)),
      nothing_(open("/dev/null", O_RDONLY | O_CLOEXEC)),
      output_(options_.output, options_.exec_context.owner()),
      errors_(OutputCapture::Kind::kPipe, options_.exec_context.owner()),
      watcher_(MakeWatcher(options_, store, from, tracer_)) {
  if (from != nullptr) {
    Restore(*from);
  } else if (!options_.criu.empty()) {
    pid_namespace_.emplace(options_.exec_context.user, options_.scratch);
  }
  for (const Injection& injection : options_.injections) state_.injector.Add(injection);
}

Recorder::Process Recorder::Start(Command command, Role role) {
  // LeakSanitizer cannot work under a tracer, and would fail the program at its exit.
  const char* leak_options = std::getenv("LSAN_OPTIONS");
  command.environment["LSAN_OPTIONS"] =
      fmt::format("{}:detect_leaks=0", leak_options == nullptr ? "" : leak_options);
  const int errors = errors_.writing_end();
  const Streams streams = role == Role::kCommand
                              ? Streams{STDIN_FILENO, output_.writing_end(), errors}
                              : Streams{nothing_.get(), errors, errors};
  const Process process = state_.started.size();
  state_.started.push_back(
      {tracer_.Start(Launch(command, options_.exec_context, streams), pid_namespace_)});
  if (role == Role::kCommand) state_.command = process;
  return process;
}

void Recorder::Work(std::chrono::milliseconds longest, std::vector<pollfd> others) {
  constexpr int kEventsBetweenReads = 64;
  int events = 0;
  for (std::optional<Event> event; events < kEventsBetweenReads && (event = tracer_.Next());
       ++events)
    Handle(*event);
  std::vector<pollfd> waits = std::move(others);
  waits.insert(waits.begin(), {{output_.descriptor(), POLLIN, 0},
                               {errors_.descriptor(), POLLIN, 0},
                               {tracer_.descriptor(), POLLIN, 0}});
  poll(waits.data(), waits.size(), events > 0 ? 0 : static_cast<int>(longest.count()));
  if (waits[0].revents != 0) ReadOutput();
  if (waits[1].revents != 0) ReadErrors();
  if (journal().entries().size() > kMaxEntries) {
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
    if (event.kind == Event::Kind::kEnd) activity_.Forget(event.task);
    if (hold_ && hold_->first.task == event.task) hold_.reset();
    std::erase_if(queue_, [&](const Event& call) { return call.task == event.task; });
  }
  for (Process process = 0; event.kind == Event::Kind::kEnd && process < state_.started.size();
       ++process) {
    if (NumberOf(process) != event.task || StatusOf(process)) continue;
    state_.started[process].status = static_cast<int>(event.value);
    ReadErrors();
    if (process == state_.command && event.value == 0)
      Promise("the command exits", {.call = kExitCall, .time = std::chrono::steady_clock::now()},
              0);
  }
  ServeQueue();
}

void Recorder::Unpause() {
  pause_ = Pause::kNone;
  ServeQueue();
}

bool Recorder::Hold(const Event& event, CallWatcher::Watch& watch) {
  if (!state_.command || StatusOf(*state_.command) || !activity_.OthersCanRun(event.task))
    return false;
  watch.origin.can_be_outrun = true;
  if (released_ == event.task) {
    released_ = 0;
    return false;
  }
  if (!chooses_hold_ || !chooses_hold_(watch.origin) || hold_) return false;
  hold_ = {event, watch.origin};
  watcher_.Finish(watch, -EINTR);
  return true;
}

void Recorder::Release() {
  if (!hold_) return;
  released_ = hold_->first.task;
  queue_.push_front(std::exchange(hold_, std::nullopt)->first);
  ServeQueue();
}

bool Recorder::CommandIsBusy() const {
  // Each program that we start leads a session.
  const pid_t session = NumberOf(state_.command.value());
  return std::ranges::any_of(tracer_.tasks(), [&](pid_t task) {
    return getsid(task) == session && Tracee(task).IsBusy();
  });
}

void Recorder::ServeQueue() {
  while (exclusive_ == 0 && !queue_.empty() && !paused()) {
    Begin(queue_.front());
    if (!paused()) queue_.pop_front();
  }
}

void Recorder::Begin(const Event& event) {
  const Tracee tracee(event.task);
  const FileCall call = Decode(tracee, event.value, event.arguments);
  if (call.kind == FileCall::Kind::kRefused) {
    state_.refused.insert(call.name);
    return Tracer::Refuse(event.task, -ENOSYS);
  }
  struct stat status{};
  if (NeedsStatus(call.kind) && !call.path.empty()) stat(call.path.c_str(), &status);
  if (call.kind == FileCall::Kind::kWrite && output_.Is(status)) {
    state_.last_printer = {event.task,
                           printing_[event.task] = watcher_.OriginOf(tracee, call.name)};
    return Tracer::Follow(event.task);
  }
  std::optional<CallWatcher::Watch> watch = watcher_.Begin(tracee, call, status);
  if (!watch) return Tracer::Resume(event.task);
  if (watch->outside) {
    in_flight_.emplace(event.task, std::move(*watch));
    return Tracer::Follow(event.task);
  }
  for (const Sequence promise : activity_.NoteWork(event.task)) watcher_.MarkOverlapped(promise);
  if (watch->syncs && Hold(event, *watch)) return;
  if (call.fallible && pause_ == Pause::kWanted) {
    pause_ = Pause::kHeld;
    return watcher_.Finish(*watch, -EINTR);
  }
  if (call.fallible && Inject(event.task, call, *watch)) return;
  if (options_.skips_syncs &&
      (call.kind == FileCall::Kind::kSync || call.kind == FileCall::Kind::kSyncAll)) {
    watcher_.Finish(*watch, 0);
    return Tracer::Refuse(event.task, 0);
  }
  if (watch->exclusive) exclusive_ = event.task;
  in_flight_.emplace(event.task, std::move(*watch));
  Tracer::Follow(event.task);
}

bool Recorder::Inject(pid_t task, const FileCall& call, const CallWatcher::Watch& watch) {
  const uint64_t shorter =
      call.kind == FileCall::Kind::kWrite ? Shortened(watch.offset, call.length) : call.length;
  if (state_.fallible_calls.size() < kMaxEntries)
    state_.fallible_calls.push_back({*call.fallible, watch.origin.stack, shorter < call.length});
  const std::optional<InjectedError> error = state_.injector.Next(*call.fallible);
  if (!error || (ErrorOf(*error) == 0 && shorter == call.length)) return false;
  if (!hit_) hit_ = {watcher_.journal().next_sequence(), *error, watch.origin, *call.fallible};
  if (ErrorOf(*error) == 0) {
    shortened_[task] = call.length;
    Tracer::SetThirdArgument(task, shorter);
    return false;
  }
  watcher_.Finish(watch, -ErrorOf(*error));
  Tracer::Refuse(task, -ErrorOf(*error));
  return true;
}

void Recorder::End(pid_t task, CallWatcher::Result result) {
  if (const auto length = shortened_.extract(task); length && result)
    Tracer::SetThirdArgument(task, length.mapped());
  if (const auto printing = printing_.extract(task)) {
    state_.last_printer = {task, printing.mapped()};
    // The task goes on only once its lines are in the journal.
    state_.bytes_printed += std::max<int64_t>(result.value_or(0), 0);
    ReadOutput(state_.bytes_printed);
  }
  if (const auto call = in_flight_.extract(task)) {
    if (!call.mapped().outside && (result == -ENOSPC || result == -EDQUOT))
      state_.ran_out_of_space = true;
    watcher_.Finish(call.mapped(), result);
    for (const std::string& path : watcher_.TakeSharedMemory())
      tracer_.shared_memory().NoteFile(path);
  }
  if (exclusive_ == task) exclusive_ = 0;
}

// The rest of a long line that is no promise is dropped.
void Recorder::AddToLine(std::string_view text) {
  if (state_.line.size() > kMaxLineBytes) return;
  state_.line += text;
  if (state_.line.size() > kMaxLineBytes && options_.is_promise(state_.line)) {
    throw std::runtime_error(
        fmt::format("the command has printed a line of more than the limit of {} MiB for a "
                    "promise; send its output elsewhere, or give --promise none",
                    kMaxLineBytes >> 20));
  }
}

void Recorder::ReadOutput(uint64_t bytes) {
  do {
    const std::string text = output_.Read();
    pollfd wait{output_.descriptor(), POLLIN, 0};
    if (text.empty() && state_.bytes_read < bytes && poll(&wait, 1, kTerminalDelayMs) == 0)
      state_.bytes_printed = bytes = state_.bytes_read;
    state_.bytes_read += text.size();
    if (state_.bytes_read > kMaxOutputBytes)
      throw std::runtime_error(fmt::format("the command has printed more than the limit of {} MiB",
                                           kMaxOutputBytes >> 20));
    for (std::string_view rest = text; !rest.empty();) {
      const size_t end = rest.find('\n');
      AddToLine(rest.substr(0, end));
      if (end == std::string_view::npos) break;
      rest.remove_prefix(end + 1);
      // A program may have taken the terminal out of raw mode.
      if (state_.line.ends_with('\r')) state_.line.pop_back();
      KeepTail(state_.messages, state_.line + '\n');
      if (options_.is_promise(state_.line)) {
        Promise(state_.line, state_.last_printer.second, state_.last_printer.first);
      } else {
        ++state_.lines_passed_over;
      }
      state_.line.clear();
    }
    if (!text.empty() && !state_.line.empty()) {
      watcher_.CatchUp();
      state_.line_printed_at = journal().next_sequence();
    }
  } while (state_.bytes_read < bytes);
}

void Recorder::ReadErrors() {
  const std::string text = errors_.Read();
  KeepTail(state_.messages, text);
  if (options_.on_messages) options_.on_messages(text);
}

Sequence Recorder::Promise(std::string words) {
  watcher_.Promise(std::move(words), {});
  return journal().next_sequence() - 1;
}

void Recorder::Promise(std::string words, Origin origin, pid_t task) {
  origin.overlapped = hold_ || (exclusive_ != 0 && exclusive_ != task);
  if (hold_) origin.held_sync = fmt::format("{} of {}", hold_->second.call, hold_->second.file);
  watcher_.Promise(std::move(words), origin);
  activity_.NotePromise(task, journal().next_sequence() - 1);
  ++promise_count_;
}

std::string Recorder::WriterAtWork() const {
  for (const pid_t task : tracer_.tasks()) {
    const Tracee tracee(task);
    if (activity_.HasWorked(task) || tracee.HasOpenForWriting(options_.exec_context.directory))
      return tracee.ProgramName();
  }
  return "";
}

ProcessRecording Recorder::Finish() {
  const bool stragglers = !all_ended();
  const std::string writer = WriterAtWork();
  tracer_.KillAll();
  while (!all_ended()) Work(std::chrono::milliseconds(100));
  ProcessRecording recording = watcher_.Conclude();
  recording.refused_calls = state_.refused;
  recording.ran_out_of_space = state_.ran_out_of_space;
  recording.killed_writer = writer;
  recording.killed_stragglers = stragglers;
  recording.fallible_calls = std::move(state_.fallible_calls);
  recording.hit = hit_;
  recording.lines_passed_over = state_.lines_passed_over;
  // Only now is it known that no more of the last line will come.
  if (HasWords(state_.line) && options_.is_promise(state_.line))
    recording.InsertPromise(state_.line_printed_at, state_.line, state_.last_printer.second);

  recording.end = recording.journal.start().Cached();
  for (const EntryPtr& entry : recording.journal.entries()) Perform(entry, recording.end);
  if (access(options_.exec_context.directory.c_str(), F_OK) != 0)
    throw std::runtime_error(
        "the command removed or moved the disk under test itself; let it work in a directory "
        "below");
  const Descriptor directory = OpenDirectory(options_.exec_context.directory);
  if (const std::optional<std::string> difference =
          FirstDifference(directory.get(), recording.end)) {
    throw std::runtime_error(fmt::format(
        "the journal does not match the real directory: {}. So some I/O was missed, such as that "
        "of a 32-bit program, or of a process that the command did not start",
        *difference));
  }
  return recording;
}

}  // namespace unplug::faults
