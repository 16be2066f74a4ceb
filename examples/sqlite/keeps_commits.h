// A crash property for SQLite, with the table and the kinds of commit of the scenarios beside it.
#pragma once

#include <sqlite3.h>
#include <unplug/property.h>
#include <unplug/sqlite.h>

#include <map>
#include <memory>
#include <string>

namespace sqlite_example {

// Sets the rows `first` to `first + 39` to so many bytes each, or with no bytes deletes every
// other.
struct Change {
  int first = 0;
  int bytes = 0;

  friend std::ostream& operator<<(std::ostream& out, const Change& change) {
    return out << "rows " << change.first << " bytes " << change.bytes;
  }
  friend std::istream& operator>>(std::istream& in, Change& change) {
    std::string word;
    return in >> word >> change.first >> word >> change.bytes;
  }
};

struct Settings {
  std::string journal_mode;
  std::string synchronous;
  // A crash may then take the latest commits.
  bool allows_loss = false;
};

class Database {
 public:
  explicit Database(const Settings& settings) {
    // Or each allocation takes a lock, and so a step.
    [[maybe_unused]] static const int kConfigured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    unplug::SimulateSqlite();
    sqlite3* opened = nullptr;
    sqlite3_open_v2("db", &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                    nullptr);
    handle_.reset(opened);
    Ask("pragma synchronous = " + settings.synchronous);
    Ask("pragma journal_mode = " + settings.journal_mode);
    if (Ask("pragma schema_version") != "0 ") return;
    Ask("begin; create table t (a integer primary key, b text); create index t_b on t (b);"
        "create table done (number integer primary key); commit");
  }

  // Returns each value of the result, with a space after it.
  std::string Ask(const std::string& sql) {
    std::string answer;
    const auto add = [](void* so_far, int count, char** values, char** /*names*/) {
      for (int i = 0; i < count; ++i)
        static_cast<std::string*>(so_far)->append(values[i] == nullptr ? "" : values[i]) += ' ';
      return 0;
    };
    if (sqlite3_exec(handle_.get(), sql.c_str(), add, &answer, nullptr) == SQLITE_OK) return answer;
    const std::string message = sqlite3_errmsg(handle_.get());
    sqlite3_exec(handle_.get(), "rollback", nullptr, nullptr, nullptr);
    throw std::runtime_error(message);
  }

  // The place in the history of the next change.
  size_t next = 0;

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close};
};

// Each commit notes its own number, so recovery can tell which of them are there.
inline void Commit(Database& database, const Change& change) {
  const std::string first = std::to_string(change.first);
  const std::string rows =
      "with recursive n(a) as (select " + first + " union all select a + 1 from n limit 40) ";
  database.Ask("begin; insert into done values (" + std::to_string(database.next++) + ");" + rows +
               (change.bytes == 0 ? "delete from t where a in n and a % 2 = 0"
                                  : "replace into t select a, printf('%." +
                                        std::to_string(change.bytes) + "c', 'x') from n") +
               "; commit");
  unplug::Promise();
}

inline Database Recover(const Settings& settings, const unplug::History<Change>& history) {
  Database database(settings);
  const std::string integrity = database.Ask("pragma integrity_check");
  UNPLUG_CHECK(integrity == "ok ", integrity);

  const std::string done = " " + database.Ask("select number from done");
  std::map<int, int> rows;
  for (const unplug::Attempt<Change>& attempt : history) {
    const Change& change = attempt.operation;
    if (done.find(" " + std::to_string(database.next++) + " ") == std::string::npos) {
      UNPLUG_CHECK(!attempt.promised() || settings.allows_loss, "the commit is lost: ", change);
      continue;
    }
    for (int a = change.first; a < change.first + 40; ++a) {
      if (change.bytes > 0) rows[a] = change.bytes;
      if (change.bytes == 0 && a % 2 == 0) rows.erase(a);
    }
  }
  std::string expected;
  for (const auto& [a, bytes] : rows) expected += std::to_string(a * 1000 + bytes) + " ";
  UNPLUG_CHECK(database.Ask("select a * 1000 + length(b) from t order by a") == expected,
               "the rows are not those of the commits that are there");
  return database;
}

inline unplug::Property KeepsCommits(const Settings& settings, unplug::Options options = {}) {
  const auto changes = rc::gen::construct<Change>(rc::gen::resize(100, rc::gen::inRange(1, 101)),
                                                  rc::gen::element(0, 100, 200, 300));
  const auto recover = [=](const unplug::History<Change>& past) { return Recover(settings, past); };
  return {changes, Commit, recover, std::move(options)};
}

}  // namespace sqlite_example
