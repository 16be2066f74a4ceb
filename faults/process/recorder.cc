#include "faults/process/recorder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

#include "faults/process/kill_call.h"

namespace unplug::faults {
namespace {

using Kind = FileCall::Kind;

using Event = Tracer::Event;

constexpr uint64_t kMaxOutputBytes = uint64_t{256} << 20;
// A terminal hands bytes on a moment after they were written, or never if they are flushed away.
constexpr int kTerminalDelayMs = 2000;

// A program may wait for such an error to pass, and try again and again.
constexpr std::chrono::seconds kLongestLastingError{1};

CallWatcher MakeWatcher(RecorderOptions& options, BlockStore& store, const Snapshot* from,
                        const Tracer& tracer) {
  const std::string& directory = options.exec_context.directory;
  if (from != nullptr) return {directory, store, from->files, tracer.tasks()};
  if (options.tracker) return {options.tracker, options.stacks, tracer.tasks(), options.listener};
  if (!options.start)
    return {std::make_shared<DirectoryTracker>(directory, store, *options.profile,
                                               options.exec_context.has_disks),
            options.stacks, tracer.tasks()};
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

Recorder::Process Recorder::Start(const Command& command, Role role, int input) {
  const int errors = errors_.writing_end();
  Streams streams = {nothing_.get(), errors, errors};
  if (role == Role::kCommand) streams = {input, output_.writing_end(), errors};
  if (options_.listener != nullptr) streams = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
  const Process process = state_.started.size();
  state_.started.push_back({tracer_.Start(Launch(command, options_.exec_context, streams),
                                          pid_namespace_, options_.inherited)});
  if (role == Role::kCommand) {
    state_.command = process;
    state_.command_start = journal().next_sequence();
  }
  return process;
}

void Recorder::Work(std::chrono::milliseconds longest, std::vector<pollfd> others) {
  constexpr int kEventsBetweenReads = 64;
  int events = 0;
  for (std::optional<Event> event; events < kEventsBetweenReads && (event = tracer_.Next());
       ++events)
    Handle(*event);
  async_.Tend();
  EndStalls(false, /*are_others_busy=*/events > 0);
  if (!stalls_.empty() || async_.hides()) longest = std::min(longest, std::chrono::milliseconds(1));
  if (hit_ && std::chrono::steady_clock::now() - hit_->origin.time > kLongestLastingError)
    state_.injector.EndLastingError();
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
  if (async_.Handle(event)) return ServeQueue();
  if (event.kind == Event::Kind::kCall) {
    queue_.push_back(event);
  } else if (event.kind == Event::Kind::kReturn) {
    OnReturn(event);
  } else {
    End(event.task, std::nullopt);
    watcher_.Forget(event.task);
    if (event.kind == Event::Kind::kEnd) activity_.Forget(event.task);
    if (event.kind == Event::Kind::kEnd && options_.listener != nullptr)
      options_.listener->OnTaskEnd(event.task);
    stalls_.Forget(event.task);
    stalled_at_.erase(event.task);
    std::erase_if(queue_, [&](const Event& call) { return call.task == event.task; });
  }
  for (Process process = 0; event.kind == Event::Kind::kEnd && process < state_.started.size();
       ++process) {
    if (NumberOf(process) != event.task || StatusOf(process)) continue;
    state_.started[process].status = static_cast<int>(event.value);
    ReadErrors();
    if (process == state_.command && event.value == 0)
      Promise("the command exits",
              {.call = kExitCall, .task = event.task, .time = std::chrono::steady_clock::now()}, 0);
  }
  ServeQueue();
}

void Recorder::Unpause() {
  pause_ = Pause::kNone;
  ServeQueue();
}

bool Recorder::IsAtWork() const {
  return state_.command ? !StatusOf(*state_.command) : static_cast<bool>(chooses_stall_);
}

bool Recorder::StallAt(const Event& event, const CallWatcher::Watch& watch) {
  if (!chooses_stall_ || !watch.origin.can_be_outrun || !IsAtWork()) return false;
  const std::optional<Stall> stall =
      chooses_stall_({watch.origin, watch.syncs, event.kind == Event::Kind::kReturn,
                      !stalls_.empty(), stalls_.spent()});
  if (!stall) return false;
  stalls_.Add(event, watch.origin, *stall);
  if (event.kind == Event::Kind::kCall) stalled_at_[event.task] = journal().next_sequence();
  return true;
}

void Recorder::EndStalls(bool all, bool are_others_busy) {
  const auto activity = [&](bool of_command) {
    auto greatest =
        are_others_busy && !of_command ? Tracee::Activity::kBusy : Tracee::Activity::kBlocked;
    for (const pid_t task : tracer_.tasks()) {
      // Each program that we start leads a session.
      if (greatest != Tracee::Activity::kBusy &&
          (!of_command || getsid(task) == NumberOf(state_.command.value())))
        greatest = std::max(greatest, Tracee(task).activity());
    }
    return greatest;
  };
  for (const Event& event : stalls_.TakeEnded(all, activity)) {
    if (event.kind == Event::Kind::kReturn) {
      Tracer::Resume(event.task);
    } else {
      queue_.push_front(event);
    }
  }
  ServeQueue();
}

void Recorder::ServeQueue() {
  while (exclusive_ == 0 && !async_.is_busy() && !queue_.empty() && !paused() &&
         !is_between_calls_) {
    Begin(queue_.front());
    if (!paused()) queue_.pop_front();
  }
}

void Recorder::Begin(const Event& event) {
  const FileCall call = Decode(Tracee(event.task), event.value, event.arguments);
  async_.NoteCall(event.task);
  if (options_.listener != nullptr && IsKillCall(event.value))
    return options_.listener->OnKill(event);
  if (call.kind == Kind::kOther) return Tracer::Resume(event.task);
  if (call.kind == Kind::kAsync) return async_.Begin(event);
  const Admission admission = Admit(event.task, call, &event);
  if (admission.kind == Admission::Kind::kResume) Tracer::Resume(event.task);
  if (admission.kind == Admission::Kind::kFollow) Tracer::Follow(event.task);
  if (admission.kind == Admission::Kind::kRefuse) Tracer::Refuse(event.task, -admission.error);
}

Recorder::Admission Recorder::Admit(pid_t task, const FileCall& call, const Event* event) {
  using enum Admission::Kind;
  const Tracee tracee(task);
  const auto stalled = stalled_at_.extract(task);
  struct stat status{};
  if (NeedsStatus(call.kind) && !call.path.empty()) stat(call.path.c_str(), &status);
  if (call.kind == Kind::kWrite && output_.Is(status)) {
    state_.last_printer = {task, printing_[task] = watcher_.OriginOf(tracee, call.name)};
    return {kFollow};
  }
  std::optional<CallWatcher::Watch> watch =
      watcher_.Begin(tracee, call, status, async_.Incomplete());
  if (!watch) return {kResume};
  const auto skip = [&](Admission admission) {
    watcher_.Finish(*watch, admission.kind == kWait ? -EINTR : -admission.error);
    return admission;
  };
  if (watch->refusal != 0) return skip({kRefuse, watch->refusal});

  const bool may_interfere = !watch->outside && options_.listener == nullptr;
  if (may_interfere && (call.kind != Kind::kRead || stalls_at_reads_)) {
    watch->origin.can_be_outrun = (watch->syncs || chooses_stall_ || !activity_.HasWorked(task)) &&
                                  IsAtWork() && activity_.OthersCanRun(task);
    for (const Sequence promise : activity_.NoteWork(task)) watcher_.MarkOverlapped(promise);
    if (stalled) watch->origin.stalled_at = stalled.mapped();
    if (event != nullptr && !stalled && StallAt(*event, *watch)) return skip({kWait});
    stalls_.NoteCall();
  }
  if (may_interfere && call.fallible) {
    if (event != nullptr && pause_ == Pause::kWanted) {
      pause_ = Pause::kHeld;
      return skip({kWait});
    }
    if (const int error = Inject(task, call, *watch)) return skip({kRefuse, error});
  }
  if (!watch->outside && event != nullptr && options_.skips_syncs &&
      (call.kind == Kind::kSync || call.kind == Kind::kSyncAll))
    return skip({kRefuse});
  if (watch->exclusive && !watch->outside) exclusive_ = task;
  in_flight_.emplace(task, std::move(*watch));
  return {kFollow};
}

int Recorder::Inject(pid_t task, const FileCall& call, const CallWatcher::Watch& watch) {
  Injector& injector = state_.injector;
  const CallFacts& facts = watch.facts;
  const auto shorter = [&] { return injector.ShortLength(*call.fallible, facts); };
  if (state_.fallible_calls.size() < kMaxEntries)
    state_.fallible_calls.push_back(
        {*call.fallible, watch.origin.stack, shorter() < facts.length, facts.needs_space});
  if (aim_ && !hit_ && watch.origin.stack != *aim_) return 0;
  const std::optional<InjectedError> error = injector.Next(*call.fallible, facts);
  if (!error || (ErrorOf(*error) == 0 && shorter() == facts.length)) return 0;
  if (!hit_)
    hit_ = {watcher_.journal().next_sequence(), *error, watch.origin, *call.fallible,
            call.kind == Kind::kRead && *error == InjectedError::kShort &&
                (facts.offset + shorter()) % kBlockBytes != 0};
  if (ErrorOf(*error) == 0) {
    shortened_[task] = call.length;
    Tracer::SetThirdArgument(task, shorter());
  }
  return ErrorOf(*error);
}

void Recorder::OnReturn(const Event& event) {
  const auto call = in_flight_.find(event.task);
  const bool waits = call != in_flight_.end() && StallAt(event, call->second);
  const size_t entries = journal().entries().size();
  End(event.task, event.value);
  if (waits && journal().entries().size() > entries) watcher_.MarkStalled();
  if (!waits) Tracer::Resume(event.task);
}

bool Recorder::Matters(const FileCall& call) const {
  if (call.kind == Kind::kOther) return false;
  struct stat status{};
  if (call.kind != Kind::kWrite) return !call.path.empty();
  return stat(call.path.c_str(), &status) == 0 && (S_ISREG(status.st_mode) || output_.Is(status));
}

int Recorder::BeginRequest(pid_t task, const FileCall& call) {
  return Admit(task, call, nullptr).error;
}

AsyncCalls::Effect Recorder::EndRequest(pid_t task, const FileCall& call, int64_t result) {
  if (call.kind == Kind::kSync && in_flight_.contains(task))
    return {.journal_sync = [this, watch = in_flight_.extract(task).mapped(), result] {
      watcher_.Finish(watch, result);
    }};
  const Sequence first = journal().next_sequence();
  End(task, result);
  return {first, journal().next_sequence()};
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
  origin.overlapped = !stalls_.empty() || (exclusive_ != 0 && exclusive_ != task);
  if (const Origin* sync = stalls_.held_sync())
    origin.held_sync = fmt::format("{} of {}", sync->call, sync->file);
  watcher_.Promise(std::move(words), origin);
  activity_.NotePromise(task, journal().next_sequence() - 1);
  stalls_.NotePromise();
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
  async_.SettleAll();
  ProcessRecording recording = watcher_.Conclude();
  recording.refused_calls = state_.refused;
  recording.ran_out_of_space = state_.ran_out_of_space;
  recording.killed_writer = writer;
  recording.killed_stragglers = stragglers;
  recording.fallible_calls = std::move(state_.fallible_calls);
  recording.hit = hit_;
  recording.command_start = state_.command_start;
  recording.lines_passed_over = state_.lines_passed_over;
  // Only now is it known that no more of the last line will come.
  if (HasWords(state_.line) && options_.is_promise(state_.line))
    recording.InsertPromise(state_.line_printed_at, state_.line, state_.last_printer.second);

  recording.end = recording.journal.End();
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
