#include "faults/process/recording.h"

namespace unplug::faults {

void ProcessRecording::InsertPromise(Sequence at, std::string words, Origin origin) {
  Journal longer(journal.start());
  const auto copy = [&](Sequence first, Sequence stop) {
    for (Sequence next = first; next < stop; ++next) {
      Entry entry = journal.At(next);
      // A sync that began just before the promise may as well cover it.
      entry.Renumber([&](Sequence number) { return number < at ? number : number + 1; });
      longer.Append(std::move(entry));
    }
  };
  copy(journal.start().next_sequence(), at);
  longer.Append({.kind = Entry::Kind::kPromise, .text = std::move(words)});
  copy(at, journal.next_sequence());
  origins.insert(origins.begin() + static_cast<ptrdiff_t>(at - journal.start().next_sequence()),
                 std::move(origin));
  journal = std::move(longer);
  if (hit && hit->next_entry >= at) ++hit->next_entry;
}

}  // namespace unplug::faults
