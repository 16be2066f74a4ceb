// The line on which `unplug cut` and `unplug unsynced` reach the `unplug exec` of a directory.
//
// Each recorded directory has an abstract Unix socket, which leaves no file behind. Anyone can
// connect to such a socket, so both ends make sure that the other is the same user's.
#pragma once

#include <poll.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "faults/system/descriptor.h"

namespace unplug::cli {

struct ExecRequest {
  bool cuts = false;      // or else it only asks what is unsynced
  std::string directory;  // a real path
  bool wants_json = false;
  std::optional<uint64_t> seed;
  std::optional<bool> keeps_nothing;
};

// Returns the answer of the `unplug exec` that records the directory. Throws BadInput if this user
// has none.
std::string AskExec(const ExecRequest& request);

class ExecListener {
 public:
  // Takes the real paths of the recorded directories.
  explicit ExecListener(const std::vector<std::string>& directories);

  // Returns the descriptors of which one is ready when Serve has work.
  std::vector<pollfd> waits() const;
  // Answers the requests that have come, and waits for no further one.
  void Serve(const std::function<std::string(const ExecRequest&, pid_t caller)>& answer);

 private:
  std::vector<faults::Descriptor> listeners_;
  // A recorded caller may need the recorder before it can send its request.
  std::vector<faults::Descriptor> callers_;
};

}  // namespace unplug::cli
