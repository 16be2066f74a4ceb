#include "faults/in_place/victims.h"

namespace unplug::faults {

Victims Victims::Of(std::vector<ProcessPtr> processes) {
  Victims victims;
  victims.running_ = std::move(processes);
  return victims;
}

Victims Victims::Below(const Writers::File& directory, std::string prefix,
                       const ProcessPtr& caller) {
  Victims victims;
  const Writer* latest = nullptr;
  for (const Writer& writer : directory.writers) {
    if (!writer.process || writer.only_prints) continue;
    if (writer.process->tasks == 0) {
      if (latest == nullptr || writer.last > latest->last) latest = &writer;
    } else if (!caller || !caller->DescendsFrom(*writer.process)) {
      victims.running_.push_back(writer.process);
    }
  }
  // Or a second cut of a stopped server would take the work of the tool that had set it up.
  if (victims.running_.empty() && latest != nullptr && latest->last >= directory.last_power_loss) {
    victims.ended_program_ = JobOf(latest->process)->program;
    victims.prefix_ = std::move(prefix);
  }
  return victims;
}

bool Victims::Has(const ProcessPtr& process) const {
  if (!process) return false;
  if (ended_program_) return process->tasks == 0 && JobOf(process)->program == *ended_program_;
  return std::ranges::any_of(running_,
                             [&](const ProcessPtr& top) { return process->DescendsFrom(*top); });
}

const Process& Victims::TopOf(const ProcessPtr& victim) const {
  if (ended_program_) return *JobOf(victim);
  const Process* top = victim.get();
  while (Has(top->parent)) top = top->parent.get();
  return *top;
}

}  // namespace unplug::faults
