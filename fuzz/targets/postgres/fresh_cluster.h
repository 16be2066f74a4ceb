// Makes the cluster from which every run starts.
#pragma once

#include "fuzz/targets/postgres/server.h"

namespace unplug::fuzz::postgres {

// Returns a new cluster. It has page checksums, small WAL segments and the extensions that check
// it, and has been shut down after psql has run the `script`. Throws BadCase if that or the
// settings are at fault, and otherwise std::runtime_error.
faults::Image MakeFreshCluster(ServerDirectories& dirs, const ServerSettings& settings,
                               const std::string& script);

}  // namespace unplug::fuzz::postgres
