// A driver for unplug, around a toy store that keeps its rows in one file.
//
// Replace the store with your own. unplug sends one request a line, and takes each answer to a
// write as a promise that the write outlives a power loss.
#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

namespace {

using nlohmann::json;

json Load() {
  std::ifstream file("rows.json");
  return file ? json::parse(file) : json::object();
}

void Sync(const char* path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0 || fsync(file) != 0) throw std::system_error(errno, std::generic_category(), path);
  close(file);
}

void Save(const json& rows) {
  if (!(std::ofstream("rows.new") << rows << std::flush))
    throw std::runtime_error("could not write rows.new");
  // The planted bug: this line is needed.
  // Sync("rows.new");
  std::filesystem::rename("rows.new", "rows.json");
  Sync(".");
}

}  // namespace

int main() try {
  json rows = Load();
  std::cout << json{{"ok", true}} << '\n' << std::flush;
  for (std::string line; std::getline(std::cin, line);) {
    const json request = json::parse(line);
    json answer = {{"id", request.at("id")}, {"ok", true}};
    if (request.at("op") == "write") {
      rows.merge_patch(request.at("changes"));
      Save(rows);
    } else if (request.at("op") == "read") {
      answer["rows"] = rows;
    }
    std::cout << answer << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
