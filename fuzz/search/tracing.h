// Tells an observer what a run does, in chapters: each life, and the recovery that fails.
#pragma once

#include <string>

#include "fuzz/search/crash_chain.h"
#include "fuzz/search/run_options.h"

namespace unplug::fuzz {

class Tracing {
 public:
  // Starts with no chapter open. `live` is the sink that a simulated trial writes to. Both outlive
  // this object.
  Tracing(const RunObserver& observer, TraceSink& live) : observer_(observer), live_(live) {
    if (observer.traces_all) live = observer.trace;
  }

  // While it lasts, the trial's events go to the observer, up to the entry before which the life
  // crashes. With an empty title they go nowhere.
  class Chapter {
   public:
    Chapter(Tracing& tracing, const std::string& title, faults::Sequence crash = faults::kNever);
    Chapter(const Chapter&) = delete;
    Chapter& operator=(const Chapter&) = delete;
    ~Chapter() { tracing_.live_ = std::move(outer_); }

   private:
    Tracing& tracing_;
    TraceSink outer_;
  };

  // Tells of the chain's crashes of the main disk in this life.
  void TellCrashes(const CrashChain& chain, size_t life) const;
  // Tells of a crash of the other disk, whose entries have numbers of their own.
  void TellOtherDisk(const Crash& crash) const;

 private:
  const RunObserver& observer_;
  TraceSink& live_;
  uint64_t step_ = 0;  // the latest that was told
};

}  // namespace unplug::fuzz
