// A standby's two requests, and its primary's answers. They share the clients' framing.
#pragma once

#include <functional>

#include "engine/server/host.h"

namespace unplug::engine {

// In place of the protocol version of a first message. Each is followed by the format version.
// Answered by files' parts ('f': path, offset, bytes) and the control file ('k').
inline constexpr int64_t kSeedRequest = 0x756e0001;
// With a lineage and a position. Answered by the WAL from there on ('w'), empty while there is
// none.
inline constexpr int64_t kFollowRequest = 0x756e0002;

// Serves a standby, on the primary. Throws once the standby is gone.
void ServeStandby(Host& host, int64_t request, Fields& fields, Wire& wire);

// Copies the primary, on the standby. Both throw kLinkDown where trying again may help.
void SeedFrom(Stream& primary, Env& env);
// Replays the primary's WAL until the standby is promoted. Calls `on_message` after each message.
void Follow(Stream& primary, Database& database, const std::function<void()>& on_message);

}  // namespace unplug::engine
