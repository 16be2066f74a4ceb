#include "fuzz/targets/postgres/client_log.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/case/text.h"
#include "fuzz/targets/postgres/names.h"

namespace unplug::fuzz::postgres {

void ClientLog::Remark(faults::Sequence at, std::string_view line) {
  statements.push_back({"unplug", statements.size(), at, std::string(line)});
}

oracle::Ledger ClientLog::OfWriter(faults::Sequence point) const {
  return ledger.Before(point).WithoutTables(
      [&](const std::string& name) { return retired.contains(name) && retired.at(name) <= point; });
}

oracle::Ledger ClientLog::OfStandby(faults::Sequence point, faults::Sequence known_at) const {
  oracle::Ledger of_standby = OfWriter(point).WithoutPromises().WithoutUnloggedRows().WithoutTables(
      [](const std::string& name) { return IsNamed(name, kFileCopyPrefix); });
  for (const auto& [answered_before, since] : replicated) {
    if (since < known_at) of_standby.Flush(answered_before, since);
  }
  return of_standby;
}

std::string ClientLog::Script(faults::Sequence point) const {
  std::map<size_t, std::vector<size_t>> by_start;
  for (size_t index = 0; index < statements.size() && statements[index].sent_at <= point; ++index)
    by_start[statements[index].transaction].push_back(index);
  std::map<size_t, std::vector<size_t>> by_end;
  for (const auto& [start, members] : by_start)
    by_end[members.back() == failed_statement ? SIZE_MAX : members.back()] = members;

  std::string script;
  for (const auto& [end, members] : by_end) {
    const Statement& first = statements[members[0]];
    script +=
        fmt::format("-- {}{}\n", first.client, first.is_on_standby ? ", on the standby:" : "");
    if (first.database != "postgres") script += fmt::format("\\connect {}\n", first.database);
    for (const size_t index : members) {
      script += (first.is_on_standby ? "--   " : "") + statements[index].sql;
      if (!statements[index].error.empty())
        script += fmt::format("-- got {}\n", OneLine(statements[index].error));
    }
    const std::string& last = statements[members.back()].sql;
    if (first.sql.starts_with("BEGIN") && !first.is_on_standby && !last.starts_with("COMMIT") &&
        !last.starts_with("ROLLBACK;") && !last.starts_with("PREPARE"))
      script += "ROLLBACK;  -- it was still open\n";
    if (first.database != "postgres") script += "\\connect postgres\n";
  }
  return script;
}

}  // namespace unplug::fuzz::postgres
