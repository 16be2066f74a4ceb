// Runs a command where its files lie, and makes each SIGKILL among its processes a power loss.
#pragma once

#include "faults/in_place/mappers.h"
#include "faults/in_place/rewrite.h"
#include "faults/in_place/stake.h"
#include "faults/model/crash_plan.h"
#include "faults/model/power_loss.h"
#include "faults/process/recorder.h"

namespace unplug::faults {

// How the state after a power loss is chosen.
struct Draw {
  uint64_t seed = 0;
  bool keeps_nothing = false;
};

struct PowerSwitchOptions {
  std::vector<std::string> directories;  // real paths
  const Profile* profile = &kPosix;
  FaultSet faults = {Fault::kLose, Fault::kTear, Fault::kTruncate};
  Draw draw;
  // Is told each power loss, with all its calls, before any file is changed; and then each change.
  std::function<void(const PowerLoss&)> log_power_loss = [](const PowerLoss&) {};
  ChangeLog log_change = [](const std::string&) {};
  // Sees each signal that the command's own process gets.
  std::function<void(const siginfo_t&)> on_signal = [](const siginfo_t&) {};
  // For tests: sees each plan, and has the tracker forget after every call.
  std::function<void(const CrashPlan&)> on_plan = [](const CrashPlan&) {};
  bool compacts_always = false;
};

// The command makes progress only inside Work, and its processes die with this object. Errors throw
// std::runtime_error.
class PowerSwitch final : RecordingListener {
 public:
  // Starts the command, in our working directory and on our standard streams.
  PowerSwitch(PowerSwitchOptions options, const Command& command);

  // Serves the processes, as Recorder::Work does.
  void Work(std::chrono::milliseconds longest, std::vector<pollfd> others = {});

  pid_t command() const { return recorder_.NumberOf(0); }
  // Returns the command's status, once it has ended.
  std::optional<int> status() const { return recorder_.StatusOf(0); }
  bool Records(pid_t task) const { return tree_.Find(task) != nullptr; }
  // Returns the processes that are running.
  std::vector<PowerLoss::Victim> Running() const;
  const std::shared_ptr<Stacks>& stacks() const { return stacks_; }
  const std::vector<PowerLoss>& power_losses() const { return power_losses_; }
  // Returns what a power loss could not have taken, for lack of room, in words.
  std::vector<std::string> Warnings() const;

  // These two take the real path of a recorded directory, and the process that asks. The first cuts
  // the power of its writers; see Victims::Below. It returns once they have gone.
  PowerLoss Cut(const std::string& directory, pid_t caller, std::optional<uint64_t> seed,
                std::optional<bool> keeps_nothing);
  // Returns what that would do with nothing kept, and does none of it.
  PowerLoss Foresee(const std::string& directory, pid_t caller);

 private:
  void OnNewTask(pid_t task) override;
  void OnNewProgram(pid_t task) override;
  void OnSignal(pid_t task, const siginfo_t& signal) override;
  void OnTaskEnd(pid_t task) override;
  void OnKill(const Tracer::Event& call) override { kills_.push_back(call); }
  void OnEntry(const Entry& entry, const Origin& origin) override;
  void OnMapping(pid_t task, Inode inode) override { mappers_.Add(inode, tree_.Find(task)); }
  void OnLastMappingGone(Inode inode) override { mappers_.Remove(inode); }

  void NoteWriter(const Entry& entry, const ProcessPtr& process);
  void NoteUnrecordedChanges();
  void Kill(const Tracer::Event& call);
  Victims VictimsBelow(const std::string& directory, pid_t caller) const;
  // These three are for a moment between calls. `directory` is that of a cut, or empty.
  Stake LookAtStake(const Victims& victims);
  PowerLoss Describe(const Victims& victims, const std::string& directory, const Stake& stake,
                     const CrashPlan& plan) const;
  PowerLoss Strike(const Victims& victims, std::string cause, const std::string& directory,
                   Draw draw);
  // Returns the draw of the next power loss.
  Draw NextDraw() const { return {Mix(options_.draw.seed, draws_), options_.draw.keeps_nothing}; }
  static PartialTracker::Load LimitsFor(const std::vector<std::string>& directories);
  void CompactIfDue();
  // Forgets what is durable. Beyond the limits, it takes the oldest work for durable too.
  void Compact();

  PowerSwitchOptions options_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  BlockStore store_;
  PartialTracker::Load limits_;
  PartialTracker::Load compacts_at_;
  std::shared_ptr<PartialTracker> tracker_;
  std::shared_ptr<Stacks> stacks_ = std::make_shared<Stacks>();
  ProcessTree tree_;
  Writers writers_;
  std::map<Sequence, Authorship> authors_;
  Mappers mappers_;
  std::deque<Tracer::Event> kills_;
  std::vector<PowerLoss> power_losses_;
  uint64_t draws_ = 0;
  uint64_t written_back_ = 0;  // operations, for lack of room
  Recorder recorder_;          // last, since its processes must go first
};

}  // namespace unplug::faults
