// One connection, from its first message to its end.
#pragma once

#include <functional>

#include "engine/server/host.h"

namespace unplug::engine {

// Throws no Error, and leaves no transaction, pin or lock, whatever the stream does. Calls
// `on_following` if the other end turns out to be a standby that follows the WAL.
void ServeConnection(Host& host, Stream& stream, const std::function<void()>& on_following = {});

}  // namespace unplug::engine
