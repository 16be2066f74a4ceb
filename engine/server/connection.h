// One connection, from its first message to its end.
#pragma once

#include <functional>
#include <optional>

#include "engine/server/host.h"
#include "engine/server/protocol_session.h"

namespace unplug::engine {

// Used by one task at a time. Its calls return true when they have answered all that has arrived,
// and false when the connection has ended. It then holds no transaction, pin or lock. They throw no
// Error, whatever the stream does.
class Connection {
 public:
  Connection(Host& host, Stream& stream) : host_(host), wire_(stream) {}

  // Calls `on_following` if the other end turns out to be a standby that follows the WAL, and then
  // serves it to the end.
  bool Begin(const std::function<void()>& on_following = {});
  // Goes on, once more has arrived.
  bool Continue();

 private:
  // Answers the client's first message, and returns false if no session follows.
  bool Greet(const std::function<void()>& on_following);
  bool EndUnless(const std::function<bool()>& goes_on);

  Host& host_;
  Wire wire_;
  std::optional<ProtocolSession> protocol_;
};

}  // namespace unplug::engine
