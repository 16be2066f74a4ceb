#include "fuzz/targets/postgres/client_log.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/case/text.h"

namespace unplug::fuzz::postgres {

std::string ClientLog::Script(faults::Sequence point) const {
  std::map<size_t, std::vector<size_t>> by_start;
  for (size_t index = 0; index < statements.size() && statements[index].sent_at <= point; ++index)
    by_start[statements[index].transaction].push_back(index);
  std::map<size_t, std::vector<size_t>> by_end;
  for (const auto& [start, members] : by_start)
    by_end[members.back() == failed_statement ? SIZE_MAX : members.back()] = members;

  std::string script;
  for (const auto& [end, members] : by_end) {
    script += fmt::format("-- {}\n", statements[members[0]].client);
    for (const size_t index : members) {
      script += statements[index].sql;
      if (!statements[index].error.empty())
        script += fmt::format("-- got {}\n", OneLine(statements[index].error));
    }
    const std::string& last = statements[members.back()].sql;
    if (statements[members[0]].sql.starts_with("BEGIN") && !last.starts_with("COMMIT") &&
        !last.starts_with("ROLLBACK"))
      script += "ROLLBACK;  -- it was still open\n";
  }
  return script;
}

}  // namespace unplug::fuzz::postgres
