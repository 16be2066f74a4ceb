// What a recorded program promised, and what its files held at each moment when nothing was lost.
#pragma once

#include <deque>
#include <set>

#include "faults/process/recording.h"

namespace unplug::fuzz {

// Promises go by number: 0 is the start, and the one after the last is the end of the recording.
class PromiseLog {
 public:
  struct Promise {
    faults::Sequence moment = 0;      // the first entry after it
    std::optional<std::string> line;  // nothing for the exit
    bool overlapped = false;          // another task was at work on the files meanwhile
    bool is_inherited = false;        // from an earlier life
  };

  // Lists the recording's promises. The recording outlives this object. Those that an `earlier`
  // life made before its crash come first, and each stands for the files that this life starts
  // with.
  explicit PromiseLog(const faults::ProcessRecording& recording, PromiseLog* earlier = nullptr,
                      faults::Sequence crash_point = 0);
  // Makes the log of a case, which knows only some moments.
  PromiseLog(std::vector<Promise> promises, faults::Sequence end,
             std::map<faults::Sequence, faults::Image> known);

  const std::vector<Promise>& promises() const { return promises_; }
  size_t last() const { return promises_.size(); }
  // Returns the latest promise that a crash at this point must keep.
  size_t LastBefore(faults::Sequence point) const;
  faults::Sequence MomentOf(size_t promise) const;
  // Returns words such as `the line "saved"`.
  std::string NameOf(size_t promise) const;
  // Whether this life has made none before the point.
  bool HasOnlyInherited(faults::Sequence point) const {
    return LastBefore(point) == LastBefore(first_);
  }
  // Returns the paths of the files that a killed life has left unsynced, and this one has not
  // touched.
  std::set<std::string> Leftovers() const;
  // Returns the lines up to this promise, each with its newline.
  std::string Lines(size_t promise) const;
  // Whether this life's command has exited by then.
  bool HasExited(size_t promise) const { return promise >= exit_; }

  bool IsOverlapped(size_t promise) const {
    return promise > 0 && promise <= last() && promises_[promise - 1].overlapped;
  }
  // Whether any file ever has an extended attribute of the "user." kind.
  bool HasUserAttributes() const;
  // Returns a number that is equal for the same lines and exit up to this promise.
  uint64_t DigestOf(size_t promise) const { return digests_.at(std::min(promise, last())); }

  // Notes that this run has met an error. As long as it promises what the `model` did, which met
  // none, it owes that one's files. With no model, it owes its own.
  void Borrow(PromiseLog* model);
  bool met_an_error() const { return met_an_error_; }
  // Returns the files that a promise stands for.
  faults::Image AtPromise(size_t promise);

  // Returns the files just before this entry. Quickest in rising order.
  faults::Image At(faults::Sequence moment);
  // Returns, in rising order, the moments from `first` to before `end` that a state may match:
  // those just after a promise, or else those just after a change. If they are many, the ones
  // nearest to the hints.
  std::vector<faults::Sequence> Moments(faults::Sequence first, faults::Sequence end,
                                        bool at_promises,
                                        std::array<faults::Sequence, 2> hints) const;

 private:
  void Index();

  const faults::Journal* journal_ = nullptr;
  std::vector<Promise> promises_;
  faults::Sequence first_ = 0;
  faults::Sequence end_;
  size_t exit_ = SIZE_MAX;
  std::string lines_;
  std::vector<size_t> line_ends_;
  std::vector<uint64_t> digests_;
  bool met_an_error_ = false;
  PromiseLog* model_ = nullptr;
  std::vector<faults::Sequence> after_promises_;
  std::vector<faults::Sequence> after_changes_;
  std::map<faults::Sequence, faults::Image> known_;
  std::deque<faults::Sequence> recent_;
};

}  // namespace unplug::fuzz
