#include "fuzz/cli/arguments.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "engine/format/file_names.h"
#include "engine/sql/definitions.h"
#include "fuzz/cli/exit.h"
#include "fuzz/cli/streams.h"
#include "fuzz/targets/engine/copy_data.h"

namespace unplug::cli {
namespace {

// The place of `word` among the names.
template <typename Items, typename Name = std::identity>
size_t Choose(std::string_view flag, std::string_view word, const Items& items, Name name = {}) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const auto& item : items) names.emplace_back(std::invoke(name, item));
  const size_t index = std::ranges::find(names, word) - names.begin();
  if (index == names.size())
    throw BadInput(fmt::format("{} does not know \"{}\"; choose from: {}", flag, word,
                               fmt::join(names, ", ")));
  return index;
}

std::vector<std::string_view> SplitList(std::string_view list) {
  std::vector<std::string_view> words;
  while (!list.empty()) {
    const size_t end = std::min(list.find_first_of(", "), list.size());
    if (end > 0) words.push_back(list.substr(0, end));
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  return words;
}

std::string ReadCopyFile(const std::string& path) {
  FileInput input(path);
  std::string bytes;
  format::ByteBuffer chunk(size_t{1} << 20);
  while (const size_t count = input.Read(chunk)) {
    bytes += format::AsText(format::Bytes(chunk).first(count));
    if (bytes.size() > fuzz::UserFile::kMaxBytes)
      throw engine::Error(engine::ErrorCode::kLimit, "it is larger than 64 MiB; use a part of it");
  }
  return bytes;
}

// Names the flag in any error from the engine.
template <typename Read>
auto Blaming(const std::string& flag, const Read& read) {
  try {
    return read();
  } catch (const engine::Error& error) {
    throw BadInput(fmt::format("{}: {}", flag, error.what()));
  }
}

}  // namespace

uint64_t ParseSeed(const std::string& word) {
  const bool hex = word.starts_with("0x") || word.starts_with("0X");
  return format::ParseNameNumber<uint64_t>(std::string_view(word).substr(hex ? 2 : 0),
                                           hex ? 16 : 10)
      .value_or(faults::Hash(word));
}

std::chrono::duration<double> ParseDuration(const std::string& word) {
  double number = 0;
  const std::string_view unit =
      std::from_chars(word.data(), word.data() + word.size(), number, std::chars_format::fixed).ptr;
  const std::map<std::string_view, double> seconds = {{"", 1}, {"s", 1}, {"m", 60}, {"h", 3600}};
  if (!(number > 0) || !seconds.contains(unit))
    throw BadInput(
        fmt::format("--time takes a duration such as 90s, 10m or 2h, and not \"{}\"", word));
  return std::chrono::duration<double>(number * seconds.at(unit));
}

uint64_t ParseCount(const std::string& word, std::string_view flag, uint64_t most) {
  const uint64_t count = format::ParseNameNumber<uint64_t>(word, 10).value_or(0);
  if (count == 0 || count > most)
    throw BadInput(
        fmt::format("{} takes a whole number from 1 to {}, and not \"{}\"", flag, most, word));
  return count;
}

std::string ShellQuote(const std::string& word) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("-_./,+@").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

fuzz::FaultLimits RunFlags::Limits() const {
  fuzz::FaultLimits limits;
  if (!profile.empty())
    limits.profile =
        &faults::kProfiles.at(Choose("--fs", profile, faults::kProfiles, &faults::Profile::name));
  const std::vector<std::string_view> names = SplitList(faults);
  if (!names.empty()) limits.faults = {};
  for (const std::string_view name : names)
    limits.faults.Add(faults::kFaults.at(Choose("--faults", name, faults::kFaultNames)));
  return limits;
}

fuzz::EngineTarget RunFlags::Target() const {
  fuzz::EngineTarget::Options options;
  if (!bug.empty())
    options.bug =
        engine::kExhibits.at(Choose("--bug", bug, engine::kExhibits, &engine::Exhibit::name)).bug;
  for (const std::string_view name : SplitList(operations)) {
    options.operations.insert(
        static_cast<fuzz::OperationKind>(Choose("--ops", name, fuzz::kOperationNames)));
  }
  const bool loads_file = options.operations.contains(fuzz::OperationKind::kCopyFile);
  if (copy_file.empty()) {
    if (loads_file) throw BadInput("--ops copy-file needs a file: add --copy FILE --columns '...'");
    return fuzz::EngineTarget(options);
  }
  if (!options.operations.empty() && !loads_file &&
      !options.operations.contains(fuzz::OperationKind::kCopy)) {
    throw BadInput("--copy would never be loaded: add copy or copy-file to --ops");
  }
  const engine::Schema schema = Blaming("--columns", [&] { return engine::ParseColumns(columns); });
  const engine::CopyOptions copy =
      Blaming("--copy-options", [&] { return engine::ParseCopyOptions(copy_options); });
  options.user_file = Blaming("--copy " + copy_file, [&] {
    return std::make_shared<const fuzz::UserFile>(ReadCopyFile(copy_file), schema, copy);
  });
  return fuzz::EngineTarget(options);
}

std::string RunFlags::AsWords() const {
  std::string words;
  for (const auto& [flag, value] : {std::pair{"--faults", &faults},
                                    {"--fs", &profile},
                                    {"--ops", &operations},
                                    {"--bug", &bug},
                                    {"--copy", &copy_file},
                                    {"--columns", &columns},
                                    {"--copy-options", &copy_options}}) {
    if (!value->empty()) words += fmt::format(" {} {}", flag, ShellQuote(*value));
  }
  return words;
}

}  // namespace unplug::cli
