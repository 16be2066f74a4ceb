// The driver of driver.py, in C++, which starts in a fraction of the time.
#include <sqlite3.h>

#include <cstdlib>
#include <iostream>
#include <nlohmann/json.hpp>

namespace {

using nlohmann::json;

// Performs the statement, and returns the first two columns of its rows as keys and values.
json Execute(sqlite3* db, const std::string& sql, const std::vector<std::string>& parameters = {}) {
  sqlite3_stmt* statement = nullptr;
  sqlite3_prepare_v2(db, sql.c_str(), -1, &statement, nullptr);
  for (int index = 0; const std::string& parameter : parameters)
    sqlite3_bind_text(statement, ++index, parameter.c_str(), -1, SQLITE_STATIC);
  const auto column = [&](int index) -> std::string {
    const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement, index));
    return {text, text + sqlite3_column_bytes(statement, index)};
  };
  json rows = json::object();
  while (sqlite3_step(statement) == SQLITE_ROW) rows[column(0)] = column(1);
  if (statement == nullptr || sqlite3_finalize(statement) != SQLITE_OK)
    throw std::runtime_error(std::string("error: ") + sqlite3_errmsg(db));
  return rows;
}

}  // namespace

int main() try {
  sqlite3* db = nullptr;
  sqlite3_open("db", &db);
  for (const std::string pragma :
       {"SYNCHRONOUS", "PAGE_SIZE", "AUTO_VACUUM", "CACHE_SIZE", "JOURNAL_MODE"}) {
    if (const char* value = std::getenv(("UNPLUG_KNOB_" + pragma).c_str()))
      Execute(db, "PRAGMA " + pragma + " = " + value);
  }
  Execute(db, "CREATE TABLE IF NOT EXISTS rows (key TEXT PRIMARY KEY, value TEXT)");
  std::cout << json{{"ok", true}} << '\n' << std::flush;
  for (std::string line; std::getline(std::cin, line);) {
    const json request = json::parse(line);
    json answer = {{"id", request.at("id")}, {"ok", true}};
    if (request.at("op") == "write") {
      Execute(db, "BEGIN");
      for (const auto& [key, value] : request.at("changes").items()) {
        value.is_null() ? Execute(db, "DELETE FROM rows WHERE key = ?", {key})
                        : Execute(db, "REPLACE INTO rows VALUES (?, ?)", {key, value});
      }
      Execute(db, "COMMIT");
    } else if (request.at("op") == "read") {
      answer["rows"] = Execute(db, "SELECT key, value FROM rows");
    } else {
      Execute(db, request.at("name"));
    }
    std::cout << answer.dump(-1, ' ', false, json::error_handler_t::replace) << '\n' << std::flush;
  }
  return sqlite3_close(db);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
