#include "fuzz/targets/postgres/saved_state.h"

#include <algorithm>
#include <sstream>

#include "fuzz/targets/postgres/server.h"
#include "fuzz/targets/program/archive.h"
#include "fuzz/targets/program/archive_text.h"
#include "fuzz/targets/program/saved_words.h"

namespace unplug::fuzz::postgres {
namespace {

using oracle::Change;

constexpr std::array<std::string_view, 5> kChangeWords = {"create", "drop", "insert", "freeze",
                                                          "delete"};
constexpr size_t kMaxCommitsInFlight = 20;

std::string RowsLine(std::string_view word, const std::string& table, const oracle::Rows& rows,
                     const oracle::SentRows& sent) {
  std::string line = fmt::format("{} {}", word, table);
  for (const oracle::RowHash row : rows)
    line += fmt::format(" {}:{:x}", sent.contains(row) ? sent.at(row) : 0, row);
  return line + '\n';
}

std::string FormatLedger(const oracle::Ledger& ledger, const oracle::SentRows& sent) {
  std::string text;
  for (const auto& [table, rows] : ledger.start()) text += RowsLine("start", table, rows, sent);
  for (const oracle::Commit& commit : ledger.commits()) {
    text +=
        fmt::format("{} {}\n", commit.promised_at == faults::kNever ? "in-flight" : "acknowledged",
                    commit.name);
    for (const Change& change : commit.changes)
      text += RowsLine(kChangeWords.at(static_cast<size_t>(change.kind)), change.table, change.rows,
                       sent);
  }
  return text;
}

oracle::Ledger ParseLedger(const std::string& text, oracle::SentRows& sent) {
  oracle::Contents start;
  std::vector<oracle::Commit> commits;
  for (const std::string& line : SplitLines(text)) {
    std::istringstream words(line);
    std::string word;
    Change change;
    words >> word >> change.table;
    if (word == "in-flight" || word == "acknowledged") {
      commits.push_back(
          {line.substr(line.find(' ') + 1), {}, 0, word == "in-flight" ? faults::kNever : 0});
      continue;
    }
    uint64_t id = 0;
    char colon = 0;
    for (oracle::RowHash row = 0; words >> std::dec >> id >> colon >> std::hex >> row;)
      sent[change.rows.emplace_back(row)] = id;
    const auto* kind = std::ranges::find(kChangeWords, word);
    if (!words.eof() || (word != "start" && (kind == kChangeWords.end() || commits.empty())))
      throw BadCase("a line of its commits is malformed");
    change.kind = static_cast<Change::Kind>(kind - kChangeWords.begin());
    if (word == "start") start[change.table] = change.rows;
    if (word != "start") commits.back().changes.push_back(std::move(change));
  }
  if (std::cmp_greater(std::ranges::count(commits, faults::kNever, &oracle::Commit::promised_at),
                       kMaxCommitsInFlight))
    throw BadCase(fmt::format("it has more than {} commits in flight", kMaxCommitsInFlight));
  oracle::Ledger ledger(std::move(start));
  for (oracle::Commit& commit : commits) ledger.Send(std::move(commit));
  return ledger;
}

void GiveAway(faults::Image& image, const std::optional<faults::User>& user) {
  for (uint32_t number = 0; image.Has(faults::Inode{number}); ++number) {
    faults::Access& access = image.Edit(faults::Inode{number}).access.value();
    access = {access.mode, user ? user->id : geteuid(), user ? user->group : getegid()};
  }
}

}  // namespace

void SavedState::Save(const std::string& scratch, Case& saved) const {
  faults::Image unlocked = state;
  unlocked.Edit(faults::kRootInode).entries.erase(kLockFile);
  const faults::Descriptor archive = faults::NamelessFile(scratch);
  WriteArchive({fresh, unlocked}, archive.get());
  saved.settings["states"] = EncodeArchive(archive.get());
  if (!expectation) return;
  saved.settings[kCommitsSetting] = FormatLedger(expectation->ledger, sent);
  if (expectation->lied) saved.settings["lied"] = "yes";
  if (expectation->thorough) saved.settings["thorough"] = "yes";
}

SavedState SavedState::Load(const Case& saved, const std::optional<faults::User>& user,
                            const std::string& scratch, faults::BlockStore& store) {
  const faults::Descriptor archive = faults::NamelessFile(scratch);
  DecodeArchive(ValueOf(saved.settings, "states"), archive.get());
  std::vector<faults::Image> images = ReadArchive(archive.get(), store);
  if (images.size() != 2) throw BadCase("it must have two states");
  for (faults::Image& image : images) GiveAway(image, user);
  SavedState loaded{images[0], images[1]};
  if (saved.settings.contains(kCommitsSetting)) {
    loaded.expectation = {ParseLedger(saved.settings.at(kCommitsSetting), loaded.sent),
                          saved.settings.contains("lied"), saved.settings.contains("thorough")};
  }
  return loaded;
}

}  // namespace unplug::fuzz::postgres
