#include "fuzz/targets/process/command_run.h"

#include <fmt/format.h>

#include "fuzz/targets/process/command_input.h"

namespace unplug::fuzz {
namespace {

// A start that is shorter, or a smaller part of a cold run, is not worth its memory.
constexpr Seconds kShortestStart{0.005};
constexpr double kLeastShareOfStart = 0.1;

faults::FileId IdOfPipe(int pipe) {
  struct stat status{};
  fstat(pipe, &status);
  return faults::IdOf(status);
}

class CommandRun {
 public:
  CommandRun(const Job& job, const faults::Command& command, const std::string& input, pid_t server,
             JobPlace& place, JobProcesses& processes)
      : job_(job),
        command_(command),
        server_(server),
        place_(place),
        processes_(processes),
        statistics_(place.warm_starts.StatisticsOf(command)),
        input_(input, job.takes_turns) {}

  JobResult Run(Seconds time) {
    if (job_.may_start_warm) StartWarm(place_.warm_starts.Find(command_, !input_.empty()));
    const bool is_warm = warm_ != nullptr;
    if (!is_warm) StartCold(job_.may_start_warm && statistics_.is_worth_a_warm_up());
    const bool is_plain = !is_warm && !warm_up_ && !job_.notes_looks;

    JobResult result;
    const JobProcesses::CallHook hook = [this](pid_t task, const faults::LookingCall& call) {
      return OnCall(task, call);
    };
    for (bool goes_on = true; goes_on && !HasEnded();) {
      input_.Feed(output_->lines());
      const Seconds left = time - watch_.elapsed();
      result.timed_out = left <= Seconds();
      goes_on =
          !result.timed_out &&
          processes_.Work(std::min(left, Seconds(0.1)),
                          {output_->output().descriptor(), output_->errors().descriptor()}, hook);
      output_->Read();
    }
    result.status = processes_.End(process_);
    // What is left could print for ever.
    if (server_ == 0) processes_.KillAll();
    while (output_->Read() && watch_.elapsed() < time + job_.timeout) {
    }
    output_->Finish(result);

    if (warm_up_) statistics_.why_cold = "it ends before it touches the state";
    if (is_warm) ++statistics_.warm_runs;
    if (is_plain) {
      ++statistics_.cold_runs;
      statistics_.quickest_cold = std::min(statistics_.quickest_cold, watch_.elapsed());
    }
    result.is_warm = warm_ != nullptr;
    result.why_cold = statistics_.why_cold;
    return result;
  }

 private:
  void StartCold(bool warms_up) {
    input_file_ = input_.Open();
    output_.emplace(place_.exec_context.owner(), job_.keeps_all);
    if (warms_up) {
      ++statistics_.warm_ups;
      warm_up_.emplace(place_.exec_context, place_.acks, statistics_.is_wary);
    }
    process_ = processes_.Start(
        {command_,
         place_.exec_context,
         {input_file_.get(), output_->output().writing_end(), output_->errors().writing_end()}},
        warms_up || job_.notes_looks);
  }

  // Goes on from a copy of the frozen `start`. Leaves `warm_` null if `start` is null, or no longer
  // works.
  void StartWarm(WarmStart* start) {
    if (start == nullptr) return;
    try {
      warm_ = start;
      if (start->input) input_.Refill(start->input);
      place_in_chain_ = start->frozen->length();
      StartNextCopy(0);
    } catch (const std::runtime_error& error) {
      statistics_.why_cold = error.what();
      place_.warm_starts.Drop(*std::exchange(warm_, nullptr));
      return;
    }
    output_.emplace(start->output);
    for (const faults::Look& look : start->warm_up.looks()) processes_.watcher().Add(look);
  }

  void StartNextCopy(int status_of_child) {
    const std::vector<pid_t> tasks = warm_->frozen->Copy(--place_in_chain_, status_of_child);
    process_ = tasks[0];
    processes_.Resume(tasks, job_.notes_looks);
  }

  // Once the copy of a process has ended, that of its parent goes on.
  bool HasEnded() {
    const std::optional<int> status = processes_.StatusOf(process_);
    if (!status || warm_ == nullptr || place_in_chain_ == 0) return status.has_value();
    StartNextCopy(*status);
    return false;
  }

  bool IsOwn(pid_t task) const { return server_ == 0 || getsid(task) != server_; }

  bool OnCall(pid_t task, const faults::LookingCall& call) {
    if (!warm_up_ || !IsOwn(task)) return true;
    if (!warm_up_->EndsAt(call) && !(job_.remembers_pid && call.tells_pid)) {
      warm_up_->Add(call);
      return true;
    }
    WarmUp warm_up = std::move(*warm_up_);
    warm_up_.reset();
    std::set<pid_t> tasks = processes_.tracer().tasks();
    std::erase_if(tasks, [&](pid_t other) { return !IsOwn(other); });
    std::unique_ptr<faults::FrozenCommand> frozen = TryToStop(task, tasks, warm_up);
    if (!frozen) return true;
    for (const pid_t own : tasks) processes_.tracer().Disown(own);
    while (output_->Read()) {
    }
    try {
      frozen->Freeze();
      StartWarm(&place_.warm_starts.Add(
          {command_, std::move(warm_up), *output_, std::move(frozen),
           input_.empty() ? faults::Descriptor() : std::move(input_file_)}));
    } catch (const std::runtime_error& error) {
      statistics_.why_cold = error.what();
      frozen.reset();
    }
    if (warm_ == nullptr) StartCold(false);
    return false;
  }

  // Stops the command's tasks, ready to be frozen. Returns null if the command cannot be frozen,
  // and can go on instead.
  std::unique_ptr<faults::FrozenCommand> TryToStop(pid_t caller, const std::set<pid_t>& tasks,
                                                   WarmUp& warm_up) {
    if (watch_.elapsed() <
        std::max(kShortestStart, kLeastShareOfStart * statistics_.quickest_cold)) {
      if (!statistics_.is_wary) statistics_.error = "it touches the state at once";
      statistics_.why_cold = statistics_.error;
      return nullptr;
    }
    try {
      if (input_.HasBeenRead(input_file_)) throw std::runtime_error("it reads its input");
      std::set streams = {IdOfPipe(output_->output().writing_end()),
                          IdOfPipe(output_->errors().writing_end())};
      if (job_.takes_turns) streams.insert(IdOfPipe(input_file_.get()));
      auto frozen = std::make_unique<faults::FrozenCommand>(process_, caller, tasks, streams,
                                                            place_.exec_context.directory);
      for (const std::string& file : frozen->SharedFiles()) warm_up.Disregard(file);
      if (const std::string path = warm_up.FirstChange(); !path.empty())
        throw std::runtime_error(fmt::format("it changes \"{}\"", path));
      frozen->Stop();
      return frozen;
    } catch (const std::runtime_error& error) {
      statistics_.error = fmt::format("before it touches the state, {}", error.what());
      if (std::exchange(statistics_.is_wary, true)) statistics_.why_cold = statistics_.error;
      return nullptr;
    }
  }

  const Job& job_;
  const faults::Command& command_;
  const pid_t server_;
  JobPlace& place_;
  JobProcesses& processes_;
  WarmStarts::Statistics& statistics_;
  CommandInput input_;
  faults::Descriptor input_file_;  // of a cold start
  const Stopwatch watch_;
  std::optional<CommandOutput> output_;
  pid_t process_ = 0;              // that is waited for
  std::optional<WarmUp> warm_up_;  // while that is under way
  WarmStart* warm_ = nullptr;
  size_t place_in_chain_ = 0;
};

}  // namespace

JobResult RunCommand(const Job& job, const faults::Command& command, const std::string& input,
                     Seconds time, pid_t server, JobPlace& place, JobProcesses& processes) {
  return CommandRun(job, command, input, server, place, processes).Run(time);
}

}  // namespace unplug::fuzz
