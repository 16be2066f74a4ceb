#include "cli/engine_commands.h"

#include <unistd.h>

#include <filesystem>
#include <functional>

#include "cli/engine_directory.h"
#include "cli/inspection.h"
#include "cli/salvage.h"
#include "cli/streams.h"
#include "engine/sql/interpreter.h"
#include "engine/sql/script.h"

namespace unplug::cli {
namespace {

// Whether a line of only \. comes later in the file, as it does after each COPY of a dump. A pipe
// cannot be asked, and is taken to have one.
bool HasInlineData(const std::string& path, uint64_t offset) {
  if (!std::filesystem::is_regular_file(path)) return true;
  FileInput file(path);
  file.Seek(offset);
  return engine::Script(file).SkipInlineData();
}

// Runs scripts against the standard streams, and prints rows as psql -Atq does.
class Console final : public engine::SqlClient {
 public:
  explicit Console(engine::Database& database) : interpreter_(database, *this) {}

  // False after a statement has failed.
  bool Run(const SqlCommand::Source& source) {
    const std::string path = source.text == "-" ? "" : source.text;
    std::unique_ptr<engine::CopyInput> input = std::make_unique<engine::MemoryInput>(source.text);
    if (source.is_file) input = path.empty() ? stdin_.Reader() : std::make_unique<FileInput>(path);
    engine::Script script(*input);
    open_stdin_ = [&]() -> std::unique_ptr<engine::CopyInput> {
      const bool is_inline =
          source.is_file && (path.empty() || HasInlineData(path, script.offset()));
      return is_inline ? script.InlineData(/*needs_end_marker=*/!path.empty()) : stdin_.Reader();
    };
    try {
      while (const std::optional<std::string> statement = script.NextStatement()) {
        interpreter_.Execute(*statement);
        FlushStandardOutput();
      }
      return true;
    } catch (const engine::Error& error) {
      std::fflush(stdout);
      std::clearerr(stdout);
      const std::string place =
          source.is_file ? fmt::format("{}:{}: ", path.empty() ? "stdin" : path, script.line())
                         : "";
      fmt::print(stderr, "{}ERROR {}: {}\n", place, error.sqlstate(), error.what());
      return false;
    }
  }

  bool in_transaction() const { return interpreter_.in_transaction(); }

 private:
  void OnRow(const engine::Row& row) override {
    line_.clear();
    for (const engine::Value& value : row) {
      if (value.kind == engine::Value::Kind::kInteger) line_ += std::to_string(value.integer);
      (line_ += value.text) += &value == &row.back() ? '\n' : '|';
    }
    std::fwrite(line_.data(), 1, line_.size(), stdout);
    if (std::ferror(stdout) != 0) FlushStandardOutput();
  }

  std::unique_ptr<engine::CopyInput> OpenInput(const std::string& path) override {
    return path.empty() ? open_stdin_() : std::make_unique<FileInput>(path);
  }

  std::unique_ptr<engine::CopyOutput> OpenOutput(const std::string& path) override {
    RefuseOutputInside(interpreter_.session().database().env().Locate("."), path);
    return std::make_unique<FileOutput>(path);
  }

  StandardInput stdin_;
  engine::Interpreter interpreter_;
  std::function<std::unique_ptr<engine::CopyInput>()> open_stdin_;
  std::string line_;
};

}  // namespace

Exit SqlCommand::Run() const {
  for (const Source& source : sources) {
    if (source.is_file && source.text != "-" &&
        (access(source.text.c_str(), R_OK) != 0 || std::filesystem::is_directory(source.text))) {
      throw BadInput(
          engine::SystemError("read", source.text,
                              std::filesystem::is_directory(source.text) ? EISDIR : errno)
              .what());
    }
  }
  const engine::DatabaseOptions options = WithSettings({}, settings);
  const std::unique_ptr<engine::Env> env = OpenEnv(directory);
  const auto database =
      OpenOrRefuse([&] { return std::make_unique<engine::Database>(*env, options); });
  bool succeeded = true;
  {
    Console console(*database);
    for (const Source& source : sources.empty() ? std::vector<Source>{{true, "-"}} : sources) {
      succeeded = succeeded && console.Run(source);
    }
    if (succeeded && console.in_transaction())
      fmt::print(stderr, "warning: the last transaction had no COMMIT, and was rolled back\n");
  }
  CloseDatabase(*database);
  return succeeded ? Exit::kClean : Exit::kFinding;
}

Exit CheckCommand(const std::string& directory) {
  const CheckReport report = OpenOrRefuse([&] { return CheckDirectory(directory); });
  if (!report.damage.empty()) {
    fmt::print("{}not ok{}{}\n", report.damage.Describe(), engine::kAdviceToRestore,
               report.failure ? "" : engine::kAdviceToSalvage);
    return Exit::kFinding;
  }
  if (report.failure) {
    fmt::print("{}: {}\n", report.failure->kind, report.failure->message);
    return Exit::kFinding;
  }
  fmt::print("ok: tables {}, rows {}, pages {}\n", report.tables, report.rows, report.pages);
  return Exit::kClean;
}

Exit SalvageCommand(const std::string& directory, const std::string& destination) {
  if (std::error_code error;
      std::filesystem::exists(destination) && !std::filesystem::is_empty(destination, error))
    throw BadInput(
        fmt::format("\"{}\" is not empty; name a new directory for the copy", destination));
  const SalvageReport report = OpenOrRefuse([&] { return Salvage(directory, destination); });
  fmt::print("{}", report.damage.Describe());
  for (const std::string& line : report.lines) fmt::print("{}\n", line);
  if (report.damage.empty()) {
    fmt::print("nothing is missing from \"{}\"\n", destination);
    return Exit::kClean;
  }
  fmt::print(
      "\"{}\" lacks the rows of damaged pages. Where the WAL or the commit log is damaged, it may "
      "also lack "
      "commits or parts of them, and deleted or aborted rows may be back\n",
      destination);
  return Exit::kFinding;
}

Exit WalCommand(const std::string& directory) {
  OpenOrRefuse(
      [&] { ListWal(directory, [](const std::string& line) { fmt::print("{}\n", line); }); });
  return Exit::kClean;
}

}  // namespace unplug::cli
