#include "faults/in_place/victims.h"

namespace unplug::faults {

Victims Victims::Below(const Writers::File& directory, const ProcessPtr& caller) {
  std::vector<ProcessPtr> running;
  for (const Writer& writer : directory.writers) {
    if (writer.process && writer.process->tasks > 0 && !writer.only_prints &&
        !(caller && caller->DescendsFrom(*writer.process)))
      running.push_back(writer.process);
  }
  return Victims(std::move(running));
}

bool Victims::Has(const ProcessPtr& process) const {
  return process && std::ranges::any_of(processes_, [&](const ProcessPtr& top) {
           return process->DescendsFrom(*top);
         });
}

const Process& Victims::TopOf(const ProcessPtr& victim) const {
  const Process* top = victim.get();
  while (Has(top->parent)) top = top->parent.get();
  return *top;
}

}  // namespace unplug::faults
