#include "fuzz/targets/process/program/outside_reads.h"

#include <sys/inotify.h>

namespace unplug::fuzz {

void OutsideReads::Start() {
  if (paths_.empty() || events_) return;
  events_ = faults::Descriptor(faults::Checked(inotify_init1(IN_NONBLOCK | IN_CLOEXEC),
                                               "watch the files outside the disk under test"));
  for (const std::string& path : paths_) {
    // A reader that only maps the file is seen when it closes it.
    const int watch =
        inotify_add_watch(events_.get(), path.c_str(), IN_ACCESS | IN_CLOSE_NOWRITE | IN_ONESHOT);
    if (watch < 0 && errno != ENOENT && errno != EACCES) faults::ThrowErrno("watch", path);
    if (watch >= 0) watched_[watch] = path;
  }
}

void OutsideReads::Stop() {
  // The event of a file has no name after it.
  for (inotify_event event{}; events_ && ::read(events_.get(), &event, sizeof(event)) > 0;) {
    if ((event.mask & (IN_ACCESS | IN_CLOSE_NOWRITE)) != 0) read_.insert(watched_.at(event.wd));
  }
  events_ = {};
  watched_.clear();
}

}  // namespace unplug::fuzz
