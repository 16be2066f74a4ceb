#include "fuzz/targets/program/job.h"

#include <fmt/core.h>

#include <cstring>

#include "fuzz/core/report/words.h"

namespace unplug::fuzz {
namespace {

// Both ends are one program, so numbers go as they are in memory.
class Packer {
 public:
  template <typename Number>
  void operator()(const Number& number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof(number));
  }
  void operator()(const std::string& text) {
    (*this)(text.size());
    bytes += text;
  }

  std::string bytes;
};

class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  template <typename T>
  T Take() {
    T value{};
    (*this)(value);
    return value;
  }
  template <typename Number>
  void operator()(Number& number) {
    rest_.remove_prefix(rest_.copy(reinterpret_cast<char*>(&number), sizeof(number)));
  }
  void operator()(std::string& text) {
    text = rest_.substr(0, Take<size_t>());
    rest_.remove_prefix(text.size());
  }

 private:
  std::string_view rest_;
};

template <typename AnOutcome, typename Visit>
void ForEachField(AnOutcome& outcome, Visit& visit) {
  visit(outcome.status);
  visit(outcome.timed_out);
  visit(outcome.time);
  visit(outcome.output_hash);
  visit(outcome.output);
  visit(outcome.errors);
  visit(outcome.problem);
}

std::string_view Trimmed(std::string_view text) {
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

}  // namespace
std::string_view TellingLine(std::string_view text) {
  text = Trimmed(text);
  size_t at = std::string_view::npos;
  for (const std::string_view word : {"error", "Error", "ERROR", "fatal", "FATAL"}) {
    if (const size_t found = text.rfind(word);
        found != std::string_view::npos && found + 1 > at + 1)
      at = found;
  }
  text = text.substr(0, text.find('\n', at));
  return text.substr(text.rfind('\n') + 1);
}

std::string Describe(const Outcome& outcome, Seconds timeout) {
  if (outcome.timed_out) return fmt::format("did not end within {:g} s", timeout.count());
  constexpr size_t kMaxBytes = 200;
  const std::string_view said =
      Trimmed(Trimmed(outcome.errors).empty() ? outcome.output : outcome.errors);
  const std::string_view line = TellingLine(said);
  return faults::DescribeStatus(outcome.status) +
         (line.empty() ? "" : ": " + Printable(line, kMaxBytes));
}

std::string LastLines(std::string_view text) {
  constexpr int kLines = 10;
  constexpr size_t kMaxBytes = 300;
  std::string lines;
  text = Trimmed(text);
  for (int count = 0; count < kLines && !text.empty(); ++count) {
    const size_t start = text.rfind('\n') + 1;
    lines.insert(0, "\n  | " + Printable(text.substr(start), kMaxBytes));
    text = Trimmed(text.substr(0, start));
  }
  return lines;
}

std::string EncodeJob(Layout layout, const Job& job) {
  Packer pack;
  pack(layout);
  pack(job.timeout.count());
  pack(job.acks.has_value());
  if (job.acks) pack(*job.acks);
  pack(job.input);
  pack(job.keeps_all);
  pack(job.command.program);
  pack(job.command.arguments.size());
  for (const std::string& argument : job.command.arguments) pack(argument);
  pack(job.command.environment.size());
  for (const auto& [name, value] : job.command.environment) {
    pack(name);
    pack(value);
  }
  return std::move(pack.bytes);
}

std::pair<Layout, Job> DecodeJob(std::string_view bytes) {
  Unpacker unpack(bytes);
  const auto layout = unpack.Take<Layout>();
  Job job{.timeout = Seconds(unpack.Take<double>())};
  if (unpack.Take<bool>()) unpack(job.acks.emplace());
  unpack(job.input);
  unpack(job.keeps_all);
  unpack(job.command.program);
  job.command.arguments.resize(unpack.Take<size_t>());
  for (std::string& argument : job.command.arguments) unpack(argument);
  for (auto count = unpack.Take<size_t>(); count > 0; --count)
    unpack(job.command.environment[unpack.Take<std::string>()]);
  return {layout, std::move(job)};
}

std::string EncodeOutcome(const Outcome& outcome) {
  Packer pack;
  ForEachField(outcome, pack);
  return std::move(pack.bytes);
}

Outcome DecodeOutcome(std::string_view bytes) {
  Unpacker unpack(bytes);
  Outcome outcome;
  ForEachField(outcome, unpack);
  return outcome;
}

}  // namespace unplug::fuzz
