// The tables that the engine makes up when asked: its statistics, and a list of its relations.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/session/session.h"

namespace unplug::engine {

struct Report {
  Schema schema;
  std::vector<Row> rows;
  std::vector<TablePtr> tables;  // that the rows' text refers to
};

// Returns the report of this name, or nothing. Takes no lock and no snapshot.
std::optional<Report> MakeReport(Session& session, const std::string& name);

}  // namespace unplug::engine
