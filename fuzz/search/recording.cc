#include "fuzz/search/recording.h"

#include <fmt/format.h>

#include <algorithm>

#include "fuzz/case/text.h"

namespace unplug::fuzz {
namespace {

// Of the C library, or of a language's own.
bool IsSystemFrame(const std::string& frame) {
  return std::ranges::any_of(
      std::array{"libc.so", "libstdc++.so", " at /usr/", " at /rustc/"},
      [&](const char* mark) { return frame.find(mark) != std::string::npos; });
}

std::string DescribeFrame(const faults::Frame& frame) {
  return frame.place + (frame.place.empty() || frame.source.empty() ? "" : " at ") + frame.source;
}

}  // namespace

const faults::Entry& Recording::EntryAt(faults::Sequence entry) const {
  return Has(entry) ? journal->At(entry) : *FindPending(journal->start(), entry)->entry;
}

std::string Recording::PatternOf(faults::Inode inode) const {
  if (patterns) return patterns->contains(inode) ? patterns->at(inode) : "a file with no name";
  std::string pattern;
  std::string word;
  for (const char c : (end && end->Has(inode) ? end->Get(inode).label : "") + '/') {
    word += c;
    if (std::isalnum(static_cast<unsigned char>(c)) != 0) continue;
    pattern += word.find_first_of("0123456789") == std::string::npos ? word : std::string("*") + c;
    word.clear();
  }
  pattern.pop_back();
  return pattern;
}

std::string Recording::SignatureOf(faults::Sequence entry) const {
  const faults::Entry& made = EntryAt(entry);
  if (made.kind == faults::Entry::Kind::kPromise)
    return OriginOf(entry).call == faults::kExitCall ? "exit" : "line";
  // By Entry::Kind.
  constexpr std::array kWords = {"overwrite", "resize",    "creation", "link",
                                 "removal",   "rename",    "sync",     "",
                                 "mode",      "attribute", "time",     "reservation"};
  const bool appends =
      made.kind == faults::Entry::Kind::kWrite && made.file_length_after > made.file_length_before;
  return fmt::format("{} of {}", appends ? "append" : kWords.at(static_cast<size_t>(made.kind)),
                     PatternOf(made.inode));
}

std::string Recording::Describe(faults::Sequence entry, const faults::Image& names) const {
  constexpr size_t kMaxBytes = 400;
  const faults::Entry& made = EntryAt(entry);
  const faults::Origin origin = OriginOf(entry);
  if (origin.call == faults::kExitCall) return "exit";
  if (made.kind == faults::Entry::Kind::kPromise && promises_are_lines)
    return fmt::format("print \"{}\"", OneLine(made.text, kMaxBytes));
  const bool is_named = !origin.file.empty() || !names.Has(made.inode);
  return OneLine(faults::Describe(made, is_named ? origin.file : names.Get(made.inode).label),
                 kMaxBytes);
}

std::string Recording::NameLastPromise(faults::Sequence point) const {
  constexpr size_t kMaxBytes = 120;
  const faults::Entry* promise = journal->PromiseBefore(point);
  if (promise == nullptr)
    return earlier ? earlier->NameLastPromise(journal->start().next_sequence()) : "the start";
  if (OriginOf(promise->sequence).call == faults::kExitCall) return "the exit";
  return fmt::format("the {} \"{}\"", promises_are_lines ? "line" : "promise",
                     Printable(promise->text, kMaxBytes));
}

std::vector<std::string> Recording::Frames(faults::StackId stack, bool with_system) const {
  return frames_of ? DescribeFrames(frames_of(stack), with_system) : std::vector<std::string>();
}

std::vector<std::string> DescribeFrames(const std::vector<faults::Frame>& stack, bool with_system) {
  std::vector<std::string> frames;
  for (const faults::Frame& frame : stack) {
    if (with_system || !IsSystemFrame(DescribeFrame(frame))) frames.push_back(DescribeFrame(frame));
  }
  return frames;
}

std::vector<std::string> ShortStack(std::vector<std::string> frames) {
  constexpr size_t kMostFrames = 4;
  const auto is_address = [](const std::string& frame) {
    return frame.find("+0x") != std::string::npos && frame.find(" at ") == std::string::npos;
  };
  const bool has_names = !std::ranges::all_of(frames, is_address);
  if (has_names) std::erase_if(frames, is_address);
  frames.resize(std::min(frames.size(), has_names ? kMostFrames : 1));
  return frames;
}

const std::string& Recording::SourceOf(faults::Sequence entry) const {
  const auto [known, is_new] = known_sources.try_emplace(OriginOf(entry).stack);
  if (!is_new || !frames_of) return known->second;
  for (const faults::Frame& frame : frames_of(known->first)) {
    if (!frame.source.empty() && !IsSystemFrame(DescribeFrame(frame)))
      return known->second = frame.source;
  }
  return known->second;
}

// An interpreter makes all its calls from a few stacks, so the kind of file counts too.
uint64_t Recording::PlaceOf(faults::Sequence entry) const {
  return faults::Mix(faults::Hash(SignatureOf(entry)),
                     static_cast<uint64_t>(OriginOf(entry).stack));
}

faults::Places Recording::places() const {
  return {[this](faults::Sequence entry) { return PlaceOf(entry); },
          [this](faults::Inode file) { return faults::Hash(PatternOf(file)); }, work_start};
}

std::optional<faults::Sequence> Crash::overtaker() const {
  if (point == journal->start().next_sequence() || plan.damage ||
      (!plan.harms.empty() && plan.harms.back().operation + 1 == point))
    return std::nullopt;
  return point - 1;
}

}  // namespace unplug::fuzz
