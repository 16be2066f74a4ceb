// Makes the clusters from which runs start.
#pragma once

#include "fuzz/targets/postgres/session.h"
#include "fuzz/targets/postgres/user_scripts.h"

namespace unplug::fuzz::postgres {

// Each has small WAL segments, the extensions that check it, and what --pg-init has made, and has
// been shut down.
struct FreshClusters {
  // Returns the one for a run, without its standby.
  const faults::Image& For(const ClusterSetup& setup) const {
    return images.at(setup.has_template ? 1 : 0).at(setup.has_checksums ? 1 : 0);
  }
  const faults::Image& usual() const { return images[0][1]; }

  // Without and with a template database, and each without and with page checksums.
  std::array<std::array<faults::Image, 2>, 2> images;
  RelationNames relations;
  bool has_bloom = false;  // the extension
};

// Throws BadCase if the script or the settings are at fault, and otherwise std::runtime_error.
FreshClusters MakeFreshClusters(ServerDirectories& dirs, const ServerSettings& settings,
                                const std::string& script);

// Runs the user's pgbench scripts on the cluster, and returns it after a clean shutdown. Throws
// likewise.
faults::Image TryWorkloads(ServerDirectories& dirs, const faults::Image& cluster,
                           const ServerSettings& settings, const std::vector<std::string>& scripts);

}  // namespace unplug::fuzz::postgres
