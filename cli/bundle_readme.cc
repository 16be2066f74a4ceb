#include <fmt/format.h>

#include "cli/bundle.h"
#include "fuzz/report/markup.h"
#include "fuzz/report/phrases.h"

namespace unplug::cli {
namespace {

constexpr std::array<std::pair<const char*, const char*>, 11> kMeanings = {{
    {"state", "the files as the crash has left them. Work on a copy, since recovery changes them"},
    {"judge-output.txt", "all that the judge has printed for them"},
    {"calls.txt",
     "the calls that the crash has harmed, and the one that overtook them, with their stacks"},
    {"trace.txt", "the last steps up to the crash"},
    {"judge", "what `show.sh` runs. `judge.sh` says what each file is"},
    {"files/own", "the files that the judge's commands name"},
    {"kernel",
     "the files at the start, the calls that follow, the state that the kernel has left of them, "
     "and its judge"},
    {"finding.sql", "the statements of the run"},
    {"finding.sh", "a script that repeats them from a new cluster, with `pg_ctl` and `psql`"},
    {"finding.log", "the server's logs, and the end of its WAL"},
    {"finding.case", "the case, for `unplug replay`"},
}};

std::string HowToSee(const BundleContents& contents) {
  using enum BundleContents::Script;
  if (contents.script == kRunsProperty)
    return "This is the case of a property, which only its own test program can perform.\n" +
           fuzz::CodeBlock("./show.sh TEST_PROGRAM [ARGUMENT]...");
  if (contents.script == kReplays)
    return "This failure shows while the run goes on, or in unplug's own engine. So the script "
           "needs unplug.\n" +
           fuzz::CodeBlock("./show.sh");
  std::string text =
      "The script has the software recover a copy of the crash state. It exits 1 if the failure "
      "shows, and 0 if not. It first tries files that have had no crash, and exits 3 if those fail "
      "too.\n" +
      fuzz::CodeBlock("./show.sh") +
      "\nIt needs bash, and the programs that `judge/on-crash-state` runs.";
  if (!contents.named_files.empty())
    text +=
        " Of the scenario's files, only those that its commands name are here. Add what they need "
        "in turn to `files/own`, or set `UNPLUG_SCENARIO_DIR` or `UNPLUG_CWD` to a directory that "
        "has it all.";
  return text + '\n';
}

}  // namespace

std::string BundleReadme(const BundleContents& contents, const std::filesystem::path& dir) {
  std::string text = fmt::format(
      "# {}\n\nunplug, a crash tester, has recorded the software's file calls, and worked out what "
      "a crash could leave of them. Calls are numbered in their order, as in #12.\n\n"
      "## What goes wrong\n{}\n## How to see it\n\n{}",
      dir.filename().native(), fuzz::CodeBlock(DescribeFinding(contents.finding)),
      HowToSee(contents));
  if (!contents.confirmation.empty())
    text += "\n## On a real file system\n" + fuzz::CodeBlock(contents.confirmation);
  if (exists(dir / "kernel"))
    text +=
        "\nThe second script makes the recorded calls in an image file of its own, copies the "
        "image while it is mounted, and judges the copy. It needs root, python3, and the file "
        "system's mkfs.\n" +
        fuzz::CodeBlock("sudo ./show-on-kernel.sh");
  if (!contents.commands.empty())
    text += "\n## What was run\n" + fuzz::CodeBlock(contents.commands);
  text += "\n## Versions\n\nThey are those of the machine on which this bundle was made.\n" +
          fuzz::CodeBlock(contents.versions) + "\n## Files\n\n| name | what it is |\n|---|---|\n";
  for (const auto& [name, meaning] : kMeanings) {
    if (exists(dir / name)) text += fmt::format("| `{}` | {} |\n", name, meaning);
  }
  return text;
}

}  // namespace unplug::cli
