// A worker's end of the line to its parent, and the messages on it.
#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace unplug::fuzz {

// Sends a message, and returns false if the other end has gone.
bool SendMessage(int socket, const std::string& message);
// Waits for a message, and returns it. Returns nothing if the other end has gone, or stalls for
// `stall_ms` once it has sent the length.
std::optional<std::string> ReceiveMessage(int socket, int stall_ms = -1);

// The descriptors stay open across exec.
struct Channel {
  // Waits for the next request, and gives the work on it a limit of processor time. Ends the
  // process if the parent has gone.
  std::string Request() const;
  void Reply(const std::string& reply) const;
  // Whether the parent has stopped waiting for a reply.
  bool HasHungUp() const;
  // Leaves words that the parent can read if this process dies.
  void Note(const std::string& words) const;

  int socket = -1;
  int notes = -1;
};

// Ends this worker once it has used so much more. It is for a loop that takes no step, and counts
// processor time so that a busy machine raises no false alarm.
void LimitProcessorTime(std::chrono::duration<double> time);

}  // namespace unplug::fuzz
